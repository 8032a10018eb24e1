name: Hermes 0.19.0
hermes: 0.19.0
model: scripted
toolsets: [terminal, file]
