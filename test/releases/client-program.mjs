// A user's program. It prints what each part of brine/client gave it, on the fleet in the folder that it is given.
import {
  BrineClient,
  cancelJob,
  formatOutput,
  listActiveJobs,
  listJobs,
  listMinions,
  RequestError,
  resolveTarget,
  toPlain,
} from "brine/client";

const [configDir, largeCommand] = process.argv.slice(2);
const client = new BrineClient({ configDir });

async function publish(fun, args, more) {
  return (await client.publish({ target: "*", calls: [{ fun, args }], ...more })).job;
}

async function returnsOf(job) {
  const returns = {};
  await client.follow(job, {
    onUpdates(updates) {
      for (const { minion, result } of updates) if (result) returns[minion] = toPlain(result.value);
    },
  });
  return returns;
}

async function cancelled() {
  const job = await publish("cmd.run", ["sleep 600"]);
  let active;
  const { counts } = await client.follow(job, {
    async onUpdates(_, { counts, runs }) {
      if (active || counts.running < runs.size) return;
      active = await client.ask(listActiveJobs, {});
      await client.ask(cancelJob, { jid: job.jid, kill: true });
    },
  });
  return { wasActive: active.jobs.some(({ jid }) => jid === job.jid), killed: counts.killed };
}

try {
  const ping = await publish("test.ping", []);
  const report = {
    ping: await returnsOf(ping),
    byJid: await returnsOf(ping.jid),
    batch: await returnsOf(await publish("cmd.run", ["echo hi"], { batch: { sizes: "1" } })),
    large: await returnsOf(await publish("cmd.run", [largeCommand])),
    pillar: await returnsOf(await publish("pillar.get", ["owner"])),
    cancelled: await cancelled(),
    stored: (await client.lookUp(ping.jid)).job.runs.map(({ minion, outcome, result }) =>
      formatOutput({ [minion]: [outcome, result.value] }, "nested"),
    ),
    isListed: (await client.ask(listJobs, {})).jobs.some(({ jid }) => jid === ping.jid),
    minions: (await client.ask(listMinions, {})).map(({ minion }) => minion).sort(),
    resolved: await client.ask(resolveTarget, { target: { type: "glob", expr: "o*" } }),
    badTarget: await client
      .publish({ target: { type: "compound", expr: "and" }, calls: [{ fun: "test.ping" }] })
      .catch((error) => error instanceof RequestError && error.code),
  };
  console.log(JSON.stringify(report));
} finally {
  await client.close();
}
