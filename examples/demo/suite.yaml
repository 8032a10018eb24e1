# Everyday work for a coding agent. Each `script` holds the model's replies, so both releases get
# the same ones, and any difference in the result comes from Hermes itself.
name: coding-agent
defaults:
  timeout: 120
cases:
  - id: fix-failing-test
    input: The test in test_price.py fails. Fix the code, then run the test.
    tags: [code]
    files:
      price.py: |
        def with_tax(net):
            return net * 0.2
      test_price.py: |
        import unittest
        from price import with_tax

        class Price(unittest.TestCase):
            def test_adds_tax(self):
                self.assertEqual(with_tax(100), 120)
    checks:
      - command: python3 -B -m unittest
      - file_unchanged: test_price.py
      - tool_order: [patch, terminal]
    script:
      - call:
          name: patch
          args: {mode: replace, path: price.py, old_string: "* 0.2", new_string: "* 1.2"}
      - call: {name: terminal, args: {command: python3 -B -m unittest}}
      - say: with_tax returned only the tax. It now returns the total, and the test passes.

  - id: commented-tsconfig
    input: Create a strict tsconfig.json with a comment that says why.
    tags: [files]
    checks:
      - file_contains: {path: tsconfig.json, text: strict}
    script:
      - call:
          name: write_file
          args:
            path: tsconfig.json
            content: |
              {
                // Strict mode catches null errors before they ship.
                "compilerOptions": {"strict": true}
              }
      - say: I created tsconfig.json with strict mode on.

  - id: count-log-errors
    input: How many errors are in app.log?
    tags: [terminal]
    files:
      app.log: |
        INFO started
        ERROR payment timed out
        INFO retrying
        ERROR payment declined
    checks:
      - tool_called: {name: terminal, result: {output: "2"}}
      - answer_contains: 2 errors
      - file_unchanged: app.log
    script:
      - call: {name: terminal, args: {command: grep -c ERROR app.log}}
      - say: There are 2 errors, both about payments.

  - id: write-release-notes
    input: Turn changes.txt into RELEASE.md.
    tags: [files]
    files:
      changes.txt: faster checkout
    checks:
      - tool_called: {name: read_file, result: faster checkout}
      - file_contains: {path: RELEASE.md, text: Checkout is faster}
      - max_tool_errors: 0
    script:
      - call: {name: read_file, args: {path: changes.txt}}
      - call: {name: write_file, args: {path: RELEASE.md, content: "# 1.4\n\n- Checkout is faster.\n"}}
      - say: I wrote RELEASE.md.
