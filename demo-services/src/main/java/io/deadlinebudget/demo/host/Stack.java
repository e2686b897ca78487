package io.deadlinebudget.demo.host;

/** What a service runs on. */
public enum Stack {
  /** The library, carrying out its decisions. */
  LIBRARY,
  /** The library, only reporting them. */
  OBSERVE_ONLY,
  /** gRPC alone, with its own retries from the same service config. */
  STOCK
}
