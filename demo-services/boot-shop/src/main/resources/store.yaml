deadline-budget:
  jdbc.enabled: true

spring:
  application.name: store
  main.web-application-type: none
  datasource:
    url: jdbc:postgresql://127.0.0.1/shop
    username: shop
  sql.init.mode: always
  grpc.server:
    address: 127.0.0.1
    port: 9092
