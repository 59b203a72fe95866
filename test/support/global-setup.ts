import { chmodSync, copyFileSync, mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { ensureBroker } from "../../infra/sandbox/broker-program.ts";
import { which } from "../../libs/host/system/index.ts";
import { findCurrentBroker } from "../../scripts/current-broker.mjs";

/**
 * Fetches the broker once, before tests that run side by side each find it missing. The tests get copies
 * outside any home folder, since some run the broker as another user.
 */
export function setup() {
  // Jobs would record it.
  delete process.env.SUDO_USER;
  const folder = mkdtempSync(join(tmpdir(), "brine-brokers-"));
  chmodSync(folder, 0o755);
  const programs = {
    BRINE_NATS_SERVER: ensureBroker(console.log),
    BRINE_CURRENT_NATS_SERVER: findCurrentBroker(),
  };
  for (const [variable, program] of Object.entries(programs)) {
    if (!program) continue;
    const copy = join(folder, variable, "nats-server");
    mkdirSync(join(folder, variable));
    copyFileSync(which(program) ?? program, copy);
    process.env[variable] = copy;
  }
  return () => rmSync(folder, { recursive: true });
}
