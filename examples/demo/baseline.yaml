name: Hermes 0.18.2
hermes: 0.18.2
model: scripted
toolsets: [terminal, file]
