spring:
  application:
    name: orders
  main:
    banner-mode: off
    web-application-type: none
  grpc:
    server:
      address: 127.0.0.1
      port: 0
    client:
      channel:
        store:
          target: static://127.0.0.1:${store.port}
          service-config:
            method:
              - name:
                  - service: shop.Store
                    method: StallOnce
                retry:
                  max-attempts: 5
                  initial-backoff: 1ms
                  max-backoff: 1ms
                  backoff-multiplier: 1
                  per-attempt-receive-timeout: 500ms
                  retryable-status-codes: [UNAVAILABLE]
        dead:
          target: static://127.0.0.1:${store.port}
          service-config:
            method:
              - name:
                  - service: shop.Store
                retry:
                  max-attempts: 3
                  initial-backoff: 1ms
                  max-backoff: 1ms
                  backoff-multiplier: 1
                  retryable-status-codes: [UNAVAILABLE]
        patient:
          target: static://127.0.0.1:${store.port}
          service-config:
            method:
              - name:
                  - service: shop.Store
                retry:
                  max-attempts: 3
                  initial-backoff: 10m
                  max-backoff: 10m
                  backoff-multiplier: 1
                  retryable-status-codes: [UNAVAILABLE]

deadline-budget:
  reserve:
    fraction: 0.15
    at-most: 1m
  outbound:
    methods:
      "[shop.Store/Stall]":
        cap: 50ms
  channel:
    dead:
      retry-budget:
        initial-tokens: 4
        tokens-per-second: 0
