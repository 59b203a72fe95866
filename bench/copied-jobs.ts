import { Authority } from "../libs/authority/index.ts";
import {
  append,
  type BusConnection,
  connectTo,
  readBusProfile,
  readMessage,
  readStreamInfo,
  readWhole,
} from "../libs/bus/index.ts";
import { loadMasterConfig, masterPaths } from "../libs/config/index.ts";
import { encode, inboxOf, subjectOf, subjects } from "../libs/protocol/index.ts";
import { check } from "./measure.ts";

/** Well within what a broker queues for a stream. */
const JOBS_AT_ONCE = 2000;

export async function connectAsMaster(configDir: string): Promise<BusConnection> {
  const paths = masterPaths(loadMasterConfig(configDir));
  const { brokers, ca } = readBusProfile(paths.bus);
  const credential = await Authority.read(paths.authority).masterCredential();
  const inboxPrefix = inboxOf("service", "master");
  return connectTo(brokers[0] ?? "", { ca, credential, name: "brine-bench", inboxPrefix });
}

/**
 * Lengthens the log of a stopped master by copies of a job that `minion` has just answered: its publication and its
 * return, under new jids. Copies of the last checkpoint go between them, as the master would write them.
 */
export async function copyJob(
  configDir: string,
  { jid, sequence, minion }: { jid: string; sequence: number; minion: string },
  copies: number,
): Promise<void> {
  const connection = await connectAsMaster(configDir);
  try {
    const [published, returned, lastCheckpoint] = await Promise.all([
      readMessage(connection, { seq: sequence }),
      readMessage(connection, { last_by_subj: subjectOf("return", minion) }),
      readMessage(connection, { last_by_subj: subjects.checkpoint }),
    ]);
    const checkpoint = lastCheckpoint && (await readWhole(connection, lastCheckpoint)).event;
    check(checkpoint?.type === "checkpoint", "the master has written no checkpoint.");
    const models = [published, returned].map((message) => {
      const at = Buffer.from(message?.payload ?? []).indexOf(jid);
      check(message !== undefined && at >= 0, `the log lacks an event of job ${jid}.`);
      return { ...message, at };
    });
    const before = (await readStreamInfo(connection)).state.last_seq;
    let asOf = before;
    for (let done = 0; done < copies; ) {
      const count = Math.min(JOBS_AT_ONCE, copies - done);
      for (const end = done + count; done < end; ) {
        const copyJid = String(BigInt(jid) + BigInt(2 * ++done));
        for (const { subject, payload, at } of models) {
          const copy = Buffer.from(payload);
          copy.write(copyJid, at);
          connection.publish(subject, copy);
        }
      }
      asOf += count * models.length;
      const moved = encode({ ...checkpoint, asOf, jobsFrom: asOf + 1, jobs: [], shelves: [] });
      const stored = await append(connection, subjects.checkpoint, moved, { timeoutMs: 60_000 });
      check(stored > asOf, `the log took ${stored - before} of ${asOf + 1 - before} events.`);
      asOf = stored;
    }
  } finally {
    await connection.close();
  }
}
