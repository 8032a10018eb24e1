# Everything that defines your agent. `hermes-trials snapshot ~/.hermes -o DIR` writes one like
# this from the agent that you already have.
name: my-agent
hermes: 0.18.2
profile: profile
toolsets: [terminal, file]

# The scripted model plays each case's `script` and needs no key. To test a real one:
#
# model:
#   name: anthropic/claude-sonnet-4
#   provider: openrouter
#   api_key_env: OPENROUTER_API_KEY
model: scripted
