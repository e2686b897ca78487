deadline-budget:
  name: edge
  http.server:
    enabled: true
    deadline-headers: grpc-timeout, envoy
  routes:
    cap: 300ms
    patterns:
      "[GET /orders/{id}]": {cap: 2s, minimum: 10ms, priority: low}
      "[GET /watched]": {mode: observe}
      "[GET /export]": {cap: none}
      "[GET /one-at-a-time]": {concurrency: 1, queue-bound: 0}
