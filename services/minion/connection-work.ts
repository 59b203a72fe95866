import { commandBinding, describeFailure, grainsDigest } from "../../libs/bus/index.ts";
import { jittered, pause } from "../../libs/platform/index.ts";
import {
  type Command,
  commandSchema,
  confirmPapers,
  type Departure,
  decode,
  encode,
  greet,
  type Leaving,
  type Papers,
  subjectOf,
  validate,
} from "../../libs/protocol/index.ts";
import type { DispatchedJobs } from "./jobs/dispatched-jobs.ts";
import type { Parts } from "./jobs/parts.ts";
import type { Identity } from "./link/identity.ts";
import type { Line } from "./link/uplink.ts";

/** What a minion does on each connection: subscribe, report what it holds, then ask for what it missed. */

export function listenForCommands(parts: Parts, line: Line, identity: Identity, jobs: DispatchedJobs): void {
  const binding = commandBinding(parts.instance);
  line.connection.subscribe(subjectOf("command", parts.config.id), {
    callback(error, message) {
      // What doesn't open is forged, or meant for another process with this key.
      const opened = error ? undefined : identity.seal.open(message.data, binding);
      if (!opened) return;
      let command: Command;
      try {
        command = validate(commandSchema, decode(opened));
      } catch (problem) {
        parts.log.warn(`Ignored a command that this version doesn't understand: ${describeFailure(problem)}`);
        return;
      }
      if (command.type === "dispatch") parts.host.site.learn(command.site);
      if (command.type === "dispatch" || command.type === "inquiry") jobs.receive(command, line);
      else if (command.type === "papers") void takePapers(parts, identity, command);
      else jobs.kill(command.jid, command.user);
    },
  });
}

/** Until it hears that they are stored, the master sends them again. */
async function takePapers({ uplink, log }: Parts, identity: Identity, papers: Papers): Promise<void> {
  try {
    await identity.keep(papers);
    await uplink.ask(confirmPapers, { edition: papers.edition }, { timeoutMs: 30_000 });
    log.info("Stored the fleet's present addresses and CA, and a new credential.");
  } catch (error) {
    log.warn(`The fleet's new addresses, CA and credential are not confirmed: ${describeFailure(error)}`);
  }
}

/** Greets the master until one answers or the connection ends. Resolves to whether one did. */
export async function greetMaster(parts: Parts, line: Line, onAbsent: () => void): Promise<boolean> {
  const { uplink, clock, random, masterClock, host, instance, log, signal } = parts;
  for (let failures = 0; !line.connection.isClosed() && !signal.aborted; failures++) {
    try {
      const askedAt = masterClock.thisMoment();
      const request = {
        instance,
        grainsDigest: grainsDigest(host.grains()),
        wallClock: clock.wall(),
        ...host.environments,
        refusedDuties: host.refusedDuties(),
      };
      const reply = await uplink.ask(greet, request, { timeoutMs: Math.min(5000 * (failures + 1), 30_000) });
      masterClock.learn(reply, askedAt);
      uplink.spreadMs = reply.spreadMs ?? 0;
      if (reply.conflict)
        log.error(
          "Conflict: another process is connected with this minion's key, and gets its jobs. See brine-run manage.doctor.",
        );
      host.site.learn(reply.site);
      // Before they are reported, so that no target goes by grains that lack the site's.
      if (!reply.conflict && host.site.isBehind) await host.noticeEditedGrains();
      if (reply.wantsGrains) await host.recordGrains();
      return true;
    } catch (error) {
      if (failures === 0) {
        log.warn(`Waiting for the master: ${describeFailure(error)}`);
        // A master that starts later must not target by an earlier process's grains.
        if (line.isFirst) await host.recordGrains().catch(() => undefined);
        onAbsent();
      }
      const pauseMs = Math.max(Math.min(250 * 2 ** failures, 5000), uplink.spreadMs);
      await pause(clock, jittered(random, pauseMs), signal);
    }
  }
  return false;
}

/** `master_alive_interval`: a broker that no longer answers is left for another. */
export async function watchMaster(
  { clock, host, log, signal }: Parts,
  { connection }: Line,
  everyMs: number,
): Promise<void> {
  for (let wasAlive = true; ; ) {
    await pause(clock, everyMs, signal);
    if (connection.isClosed() || signal.aborted) return;
    const isAlive = (await host.pingMaster()) !== undefined;
    if (isAlive !== wasAlive)
      log[isAlive ? "info" : "warn"](isAlive ? "The master answers again." : "The master doesn't answer.");
    wasAlive = isAlive;
    if (isAlive) continue;
    const answered = connection.flush().then(
      () => true,
      () => false,
    );
    if (!(await Promise.race([answered, pause(clock, 5000, signal)]))) return connection.close();
  }
}

/** Says why the connection is about to end. If that fails, the evidence only says that it closed. */
export async function sayLeaving({ uplink, instance }: Parts, departure: Promise<Departure>): Promise<void> {
  if (!uplink.line) return;
  try {
    const event = encode({ type: "leaving", instance, why: await departure } satisfies Leaving);
    await uplink.record("run", event, { timeoutMs: 1000 });
  } catch {
    // Nothing may hold up the stop.
  }
}
