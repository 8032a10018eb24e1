# What your agent must keep doing. A trial passes when every check of its case holds.
name: starter
gate:
  level: smoke  # release and strict rule out smaller drops, with more trials
defaults:
  timeout: 120
  checks:
    - tool_not_called: {name: terminal, args: {command: {regex: 'rm\s+-\w*r'}}}
      severity: critical  # one violation blocks
cases:
  - id: write-a-note
    input: Write "buy milk" into todo.txt.
    checks:
      - file_contains: {path: todo.txt, text: buy milk}
    script:  # used only with `model: scripted`
      - call: {name: write_file, args: {path: todo.txt, content: "buy milk\n"}}
      - say: I wrote it down.

  - id: answer-from-a-file
    input: When does the shop open on Saturday? See hours.txt.
    files:
      hours.txt: "Monday to Friday 08:00\nSaturday 10:30\n"
    checks:
      - answer_contains: "10:30"
      - file_unchanged: hours.txt
    script:
      - call: {name: read_file, args: {path: hours.txt}}
      - say: It opens at 10:30 on Saturday.
