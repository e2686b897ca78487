spring:
  application:
    name: store
  main:
    banner-mode: off
    web-application-type: servlet
  grpc:
    server:
      address: 127.0.0.1
      port: 0
server:
  address: 127.0.0.1
  port: 0
  shutdown: immediate
management:
  endpoints.web.exposure.include: deadlinebudget
  endpoint.deadlinebudget.access: unrestricted
  tracing.sampling.probability: 1

deadline-budget:
  log-verdicts: true
  http.server.enabled: true
  routes.patterns:
    "[GET /stock]":
      cap: 1m
  jdbc:
    enabled: true
  scopes:
    "[jdbc/query]":
      cap: 50ms
  entries:
    report:
      cap: 1m
  admission:
    methods:
      "[shop.Store/Late]":
        concurrency: 1
        queue-bound: 0
  inbound:
    methods:
      "[shop.Store/Late]":
        cap: 500ms
      "[shop.Store/Refused]":
        minimum: 1h
