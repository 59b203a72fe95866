import { encode } from "../../libs/protocol/index.ts";
import { Slots } from "../../services/minion/jobs/slots.ts";

/** Stands for all that a minion does to its host. A command takes time, and leaves an effect for the audit. */
export function equip(world, process, minion, { uplink }) {
  const { clock } = process.platform;
  const grains = new Map([["id", minion.id]]);
  const running = new Set();

  function perform(job) {
    const [{ fun, args }] = job.order.calls;
    if (fun === "test.ping") return Promise.resolve({ value: true, retcode: 0, success: true });
    const [durationMs, retcode, bytes, label] = args;
    const effect = {
      jid: job.jid,
      label,
      minion: minion.id,
      key: minion.key,
      process,
      startedAt: world.scheduler.now,
    };
    if (process.isAlive) world.effects.push(effect);
    world.trace(process.name, `runs ${job.jid}`);
    return new Promise((resolve) => {
      const end = (code: number): void => {
        timer.cancel();
        if (process.isAlive) effect.endedAt ??= world.scheduler.now;
        resolve({ value: "x".repeat(bytes), retcode: code, success: code === 0 });
      };
      const timer = clock.after(durationMs, () => end(retcode));
      job.signal.addEventListener("abort", () => clock.after(5, () => end(-15)));
    });
  }

  return {
    host: {
      grains: () => grains,
      environments: {},
      refusedDuties: () => undefined,
      site: { learn: () => undefined, ask: async () => undefined },
      recordGrains: () => uplink.record("grains", encode({ type: "grains", grains }), { timeoutMs: 5000 }),
    },
    workshop: {
      slots: new Slots(128, clock),
      modeOf: async ([{ fun }]) => (fun === "test.ping" ? "quick" : "supervised"),
      async run(job) {
        running.add(job);
        return job.supervise(() => perform(job)).finally(() => running.delete(job));
      },
      jobFolders: () => [],
      terminateOwn(cause) {
        for (const job of running) job.terminate(cause, 500);
      },
    },
  };
}
