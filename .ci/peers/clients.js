// Two clients that know nothing of the library. Each asks a gateway for a card, and resolves to
// { code, message, trailers, card }.
import grpc from '@grpc/grpc-js';
import protoLoader from '@grpc/proto-loader';
import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';

export const DEADLINE_SECONDS = 8;
export const MAX_ATTEMPTS = 3;

const REQUEST = { id: '1' };
const PROTO = fileURLToPath(new URL('../../proto/src/main/proto/shop.proto', import.meta.url));
const { Gateway } = grpc.loadPackageDefinition(protoLoader.loadSync(PROTO)).shop;
const SERVICE_CONFIG = {
  methodConfig: [
    {
      name: [{ service: 'shop.Gateway' }],
      retryPolicy: {
        maxAttempts: MAX_ATTEMPTS,
        initialBackoff: '0.01s',
        maxBackoff: '0.01s',
        backoffMultiplier: 1,
        retryableStatusCodes: ['UNAVAILABLE'],
      },
    },
  ],
};

/** Calls with grpc-js and its own retry policy. */
export function grpcJs(address) {
  const client = new Gateway(address, grpc.credentials.createInsecure(), {
    'grpc.service_config': JSON.stringify(SERVICE_CONFIG),
    'grpc.enable_http_proxy': 0,
  });
  return new Promise((resolve) => {
    const deadline = Date.now() + DEADLINE_SECONDS * 1000;
    client.getCard(REQUEST, { deadline }, (error, card) => {
      client.close();
      resolve({
        code: error?.code ?? grpc.status.OK,
        message: error?.details ?? '',
        trailers: error?.metadata.getMap() ?? {},
        card,
      });
    });
  });
}

/** Calls with grpcurl, which finds the method through reflection. */
export function grpcurl(address) {
  const flags = ['-plaintext', '-v', `-max-time=${DEADLINE_SECONDS}`, '-d', JSON.stringify(REQUEST)];
  return new Promise((resolve) => {
    execFile('grpcurl', [...flags, address, 'shop.Gateway/GetCard'], (error, out, message) => {
      const [head, trailers = ''] = out.split('Response trailers received:');
      const [, card] = head.split('Response contents:');
      resolve({
        // Its exit code is 64 plus the status code.
        code: error ? error.code - 64 : grpc.status.OK,
        message,
        trailers: Object.fromEntries(trailers.split('\n').map((line) => line.split(': '))),
        card: card && JSON.parse(card),
      });
    });
  });
}
