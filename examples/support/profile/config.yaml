agent:
  max_turns: 12
mcp_servers:
  shop:
    url: https://shop.example.com/mcp
