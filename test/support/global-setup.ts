import { ensureBroker } from "../../infra/sandbox/broker-program.ts";

/** Fetches the broker once, before tests that run side by side each find it missing. */
export function setup() {
  process.env.BRINE_NATS_SERVER = ensureBroker((line) => console.log(line));
}
