deadline-budget:
  edge: true
  log-verdicts: true
  http.server.enabled: true
  routes:
    cap: 300ms  # the one deadline of the shop

management.endpoints.web.exposure.include: deadlinebudget

server:
  address: 127.0.0.1
  port: 8080

spring:
  application.name: edge
  grpc:
    server.enabled: false
    client.channel.orders.target: static://127.0.0.1:9091
