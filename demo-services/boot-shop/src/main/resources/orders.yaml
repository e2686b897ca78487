deadline-budget:
  http.client.enabled: true

carrier.url: http://127.0.0.1:8090

spring:
  application.name: orders
  main.web-application-type: none
  grpc:
    server:
      address: 127.0.0.1
      port: 9091
    client.channel.store.target: static://127.0.0.1:9092
