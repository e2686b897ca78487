// Calls the demo with clients in other languages. Each check prints one line.
import grpc from '@grpc/grpc-js';
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { DEADLINE_SECONDS, MAX_ATTEMPTS, grpcJs, grpcurl } from './clients.js';
import { withChain } from './demo.js';

const { OK, DEADLINE_EXCEEDED, UNAVAILABLE } = grpc.status;
const CLIENTS = Object.entries({ grpcurl, 'grpc-js': grpcJs });
const TRIES = 30;
const TIME_LIMIT_MS = 10 * 60 * 1000;
const VERDICT = 'deadline-budget-verdict';
const PUSHBACK = 'grpc-retry-pushback-ms';
const RECEIVED = /^deadline_budget_hop_received_seconds_sum.*"shop\./;
const ARRIVALS = /^grpc_server_requests_received_messages_total.*"GetCard"/;

async function check(name, body) {
  try {
    console.log(`peers: PASS ${name}: ${await body()}`);
  } catch (error) {
    console.log(`peers: FAIL ${name}: ${error.message}`);
    process.exitCode = 1;
  }
}

/**
 * Calls until a reply is of the kind that a check is about, and adds to it how much that one call
 * raised each of the `meters`. On a cold or busy machine, one of the demo's short caps can end a
 * call first.
 */
async function callUntil(call, wanted, meters = []) {
  const read = () => Promise.all(meters.map(([service, series]) => service.metric(series)));
  let reply;
  for (let tries = 0; tries < TRIES; tries++) {
    const before = await read();
    reply = await call();
    if (wanted(reply)) {
      return { ...reply, raised: (await read()).map((value, i) => value - before[i]) };
    }
    await sleep(1000);
  }
  throw new Error(`no such reply in ${TRIES} calls; the last was ${JSON.stringify(reply)}`);
}

async function deadlineIsCarved(client, { gateway, orders }) {
  const call = () => client(gateway.address);
  const succeeded = (reply) => reply.code === OK;
  await callUntil(call, succeeded);
  const { card, raised } = await callUntil(call, succeeded, [
    [gateway, RECEIVED],
    [orders, RECEIVED],
  ]);
  const [atGateway, atOrders] = raised;
  const seen = `gateway received ${atGateway.toFixed(3)} s, orders ${atOrders.toFixed(3)} s`;
  assert.equal(card.order.item, 'teapot');
  // Far above the gateway's default timeout, so it is the client's. grpc-js rounds up to 1 ms.
  assert.ok(atGateway > 1 && atGateway <= DEADLINE_SECONDS + 0.001, seen);
  assert.ok(atOrders > 0.5 && atOrders <= atGateway * 0.9 + 0.001, seen);
  return `of ${DEADLINE_SECONDS} s, ${seen}`;
}

async function verdictIsRead(client, { gateway }) {
  const { code, message, trailers } = await callUntil(
    () => client(gateway.address),
    (reply) => /^service=store;.*limit=cap;/.test(reply.trailers[VERDICT]),
  );
  assert.equal(code, DEADLINE_EXCEEDED);
  assert.match(trailers[VERDICT], /;budget_us=150000;/);
  assert.match(message, /service=store .*limit=cap budget=150ms/);
  return trailers[VERDICT];
}

async function attemptsAre(expected, pushback, { gateway }) {
  const call = () => grpcJs(gateway.address);
  const storeIsDead = (reply) => reply.code === UNAVAILABLE && /store is dead/.test(reply.message);
  const { trailers, raised } = await callUntil(call, storeIsDead, [[gateway, ARRIVALS]]);
  assert.deepEqual([raised[0], trailers[PUSHBACK]], [expected, pushback]);
  return `pushback ${pushback ?? 'absent'}, ${raised[0]} of ${MAX_ATTEMPTS} attempts sent`;
}

setTimeout(() => {
  console.log('peers: FAIL out of time');
  process.exit(1);
}, TIME_LIMIT_MS).unref();

await withChain({ fault: 'none' }, async (chain) => {
  for (const [name, client] of CLIENTS) {
    await check(`${name}'s deadline is carved`, () => deadlineIsCarved(client, chain));
  }
});
await withChain({ fault: 'hung-database' }, async (chain) => {
  for (const [name, client] of CLIENTS) {
    await check(`${name} reads the deepest verdict`, () => verdictIsRead(client, chain));
  }
});
await withChain({ fault: 'dead' }, (chain) =>
  check('grpc-js obeys the upward retry stop', () => attemptsAre(1, '-1', chain)),
);
await withChain({ fault: 'dead', stock: true }, (chain) =>
  check('grpc-js retries without it', () => attemptsAre(MAX_ATTEMPTS, undefined, chain)),
);
