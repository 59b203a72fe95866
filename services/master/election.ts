import { hostname } from "node:os";
import { type BusConnection, isNoResponder, readMessage } from "../../libs/bus/index.ts";
import { pause } from "../../libs/platform/index.ts";
import { subjects } from "../../libs/protocol/index.ts";
import type { Ledger } from "./ledger/ledger.ts";
import { FencedError } from "./state/fenced-writes.ts";
import type { FollowedLog } from "./state/followed-log.ts";
import { leadingEvent } from "./state/leading-event.ts";
import { MasterWriter } from "./state/master-writer.ts";
import type { Term } from "./term.ts";
import { watchLosses } from "./write-back.ts";

const CHECK_EVERY_MS = 500;
const ANSWER_WITHIN_MS = 3000;
const SILENCES_UNTIL_TAKEOVER = 3;
const MAX_CLOCK_LAG_MS = 250;
const MAX_CLOCK_READINGS = 5;

/**
 * Stands by while another master answers, then takes the lead. Asking is only a hint: the compare-and-set
 * decides, and a leader that was merely slow finds at its next write that it has been fenced.
 */
export async function winLead(
  connection: BusConnection,
  followed: FollowedLog,
  ledger: Ledger,
  { clock, random, log, stalls }: Pick<Term, "clock" | "random" | "log" | "stalls">,
  signal: AbortSignal,
): Promise<Pick<Term, "writer" | "epoch" | "beganAt" | "now" | "timeOf">> {
  const holdsWhatLeaderLacks = watchLosses(connection, ledger, log);
  let announced = false;
  for (let silences = 0; ; await pause(clock, CHECK_EVERY_MS, signal)) {
    signal.throwIfAborted();
    const leader = await askForLeader(connection);
    silences = leader === "silent" ? silences + 1 : 0;
    // The leader's stall spends its start windows, which this master may inherit.
    if (leader === "silent") stalls.note("master", ANSWER_WITHIN_MS);
    if (leader === "absent" || silences >= SILENCES_UNTIL_TAKEOVER) break;
    if (await holdsWhatLeaderLacks()) break;
    if (!announced) log.info("Another master leads; standing by.");
    announced = true;
  }
  const last = await readMessage(connection, { last_by_subj: subjects.job });
  connection.subscribe(subjects.leader, {
    callback: (error, message) =>
      void (!error && message.reply?.startsWith("_INBOX.") && message.respond(hostname())),
  });
  const writer = new MasterWriter(connection, followed, ledger, last?.sequence ?? 0);
  const epoch = random.id();
  let offsetMs = Number.NEGATIVE_INFINITY;
  followed.listener = ({ event, time }) => {
    if (event.type !== "leading") return;
    if (event.epoch === epoch) offsetMs = Math.max(offsetMs, time - clock.monotonic());
    else if (Number.isFinite(offsetMs)) throw new FencedError();
  };
  // With no backlog, the entry is read as soon as it is stamped, which keeps the clock close to the log's.
  await followed.catchUp();
  // A stall in between would set this clock behind the log's.
  for (let reading = 0; reading < MAX_CLOCK_READINGS; reading++) {
    const writtenAt = clock.monotonic();
    await writer.writeFenced(leadingEvent(epoch, clock));
    if (clock.monotonic() - writtenAt < MAX_CLOCK_LAG_MS) break;
  }
  await writer.raiseFence();
  const now = (): number => offsetMs + clock.monotonic();
  return {
    writer,
    epoch,
    beganAt: now(),
    now,
    timeOf: (time) => offsetMs + followed.clock.toMonotonic(time),
  };
}

function askForLeader(connection: BusConnection): Promise<"present" | "absent" | "silent"> {
  return connection.request(subjects.leader, "", { timeout: ANSWER_WITHIN_MS }).then(
    () => "present",
    (error: unknown) => (isNoResponder(error) ? "absent" : "silent"),
  );
}
