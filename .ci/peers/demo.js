// Runs the demo's services as separate processes on loopback, and reads their metrics.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

const JAR = fileURLToPath(new URL('../../demo-services/target/demo.jar', import.meta.url));
const JVM = ['-Xmx256m', '-XX:TieredStopAtLevel=1', '-XX:+UseSerialGC'];
const running = new Set();

process.on('exit', () => running.forEach((child) => child.kill('SIGKILL')));
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) {
  process.on(signal, () => process.exit(1));
}

/** Starts store, orders and gateway, hands them to `use`, and stops them. */
export async function withChain({ fault, stock = false }, use) {
  const flags = stock ? ['--stock'] : [];
  try {
    const store = await start('store', `--fault=${fault}`, ...flags);
    const orders = await start('orders', `--store=${store.address}`, ...flags);
    const gateway = await start('gateway', `--orders=${orders.address}`, ...flags);
    await use({ gateway, orders });
  } finally {
    await Promise.all([...running].map((child) => child.kill('SIGKILL') && once(child, 'exit')));
  }
}

async function start(name, ...flags) {
  const child = spawn('java', [...JVM, '-jar', JAR, name, '--port=0', ...flags], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  running.add(child);
  child.on('exit', () => running.delete(child));
  for await (const line of createInterface({ input: child.stdout })) {
    const ready = / ready grpc=(\S+).* metrics=(\S+)/.exec(line);
    if (ready) {
      return { address: ready[1], metric: (series) => sum(ready[2], series) };
    }
  }
  throw new Error(`${name} ended before it was ready`);
}

/** Adds up the samples whose lines match. */
async function sum(url, series) {
  const response = await fetch(url, { headers: { connection: 'close' } });
  return (await response.text())
    .split('\n')
    .filter((line) => series.test(line))
    .reduce((total, line) => total + Number(line.split(' ').at(-1)), 0);
}
