import { expect, it } from "vitest";
import { subjects } from "../../../libs/protocol/index.ts";
import { FencedError, FencedWrites } from "../../../services/master/state/fenced-writes.ts";
import { Dice } from "../../support/dice.ts";

const refusal = (err_code: number) => ({ error: { err_code, description: "refused" } });

/** A log that takes conditional writes. `fate` may lose a write or its answer, or put others' messages before it. */
function fleet(info: object = { version: "2.15.1" }) {
  const log: { subject: string; text: string }[] = [];
  const state = { fate: (_text: string): string | undefined => undefined, inFlight: 0, mostInFlight: 0 };
  const lastOn = (wanted: string) => log.findLastIndex(({ subject }) => subject === wanted) + 1;
  const store = (subject: string, text: string) => log.push({ subject, text });

  function answer(subject, payload, headers) {
    if (subject.startsWith("$JS.API.")) {
      const { seq: from, next_by_subj, last_by_subj } = JSON.parse(payload);
      const next = log.findIndex((each, at) => at + 1 >= from && each.subject === next_by_subj) + 1;
      const seq = last_by_subj ? lastOn(last_by_subj) : next;
      if (seq === 0) return refusal(10037);
      return { message: { subject, seq, time: "2030-01-01T00:00:00Z", data: btoa(log[seq - 1].text) } };
    }
    const text = Buffer.from(payload).toString("latin1");
    const fate = state.fate(text);
    if (fate === "lost") throw new Error("timeout");
    if (fate === "refused") return refusal(10023);
    const after = headers?.get("Nats-Expected-Last-Subject-Sequence");
    const on = headers?.get("Nats-Expected-Last-Subject-Sequence-Subject") || subject;
    const reply = after && Number(after) !== lastOn(on) ? refusal(10071) : { seq: store(subject, text) };
    if (fate === "unanswered") throw new Error("timeout");
    return reply;
  }

  async function master(name: string) {
    const claim = store(subjects.job, `leading ${name}`);
    let ended: Error | undefined;
    const reach = async (sequence: number) => {
      if (log.slice(claim, sequence).some(({ text }) => text.startsWith("leading")))
        ended ??= new FencedError();
      if (ended) throw ended;
    };
    const connection = {
      info,
      clock: { after: (_ms, action) => ({ cancel: clearImmediate.bind(null, setImmediate(action)) }) },
      isClosed: () => false,
      async request(subject, payload, { headers }) {
        state.mostInFlight = Math.max(state.mostInFlight, ++state.inFlight);
        await new Promise(setImmediate);
        state.inFlight--;
        const reply = answer(subject, payload, headers);
        return { json: () => reply };
      },
    };
    const stop = (cause: Error) => {
      ended ??= cause;
    };
    const writes = new FencedWrites(
      connection,
      { reader: { reach, stop }, catchUp: () => reach(log.length) },
      claim,
    );
    await writes.raiseFence();
    return (...texts: string[]) =>
      Promise.allSettled(texts.map((text) => writes.append(Buffer.from(text), true)));
  }
  const stored = () => log.map(({ text }) => text).filter((text) => text.startsWith("job"));
  return { log, state, store, master, stored };
}

const JOBS = ["job a", "job b", "job c", "job d"];

it.each([
  [{ version: "2.15.1" }, 4],
  [{ version: "2.10.27" }, 1],
  [{ version: "2.15.1", cluster: "brine" }, 1],
])("on the broker %o, has %i writes under way at once", async (info, atOnce) => {
  const { state, master, stored } = fleet(info);
  await (await master("one"))(...JOBS);
  expect([stored(), state.mostInFlight]).toEqual([JOBS, atOnce]);
});

it("stores each write once and names its place, whatever is lost or refused on the way", async () => {
  for (let seed = 1; seed <= 200; seed++) {
    const dice = new Dice(seed, "groups");
    const { log, state, store, master, stored } = fleet();
    const write = await master("one");
    const refused = dice.pick([...JOBS, "none"]);
    let faults = 6;
    state.fate = (text) => {
      if (dice.chance(0.2)) store("return", "a minion's");
      if (dice.chance(0.05)) store(subjects.fence, "a deposed master's");
      if (text === refused) return "refused";
      return faults > 0 && dice.chance(0.3) && faults-- ? dice.pick(["lost", "unanswered"]) : undefined;
    };
    const texts = [...JOBS, "job e", "job f"];
    const answers = [...(await write(...JOBS)), ...(await write("job e", "job f"))];
    const named = answers.map(({ value }) => log[value - 1]?.text);
    expect(named, `seed ${seed}`).toEqual(texts.map((text) => (text === refused ? undefined : text)));
    expect(stored().sort(), `seed ${seed}`).toEqual(texts.filter((text) => text !== refused));
  }
});

it("stores nothing of a master that has lost the lead, and leaves the new one leading", async () => {
  const { master, stored } = fleet();
  const [deposed, leading] = [await master("one"), await master("two")];
  for (const { reason } of await deposed(...JOBS)) expect(reason).toBeInstanceOf(FencedError);
  await leading("job e", "job f");
  expect(stored()).toEqual(["job e", "job f"]);
});

it("writes no more after a group among which a master that moves no fence took the lead", async () => {
  const { state, store, master, stored } = fleet();
  const write = await master("one");
  state.fate = (text) => void (text === "job b" && store(subjects.job, "leading old"));
  await write("job a", "job b");
  expect((await write("job c"))[0].reason).toBeInstanceOf(FencedError);
  expect((await write("job d", "job e"))[1].reason).toBeInstanceOf(FencedError);
  expect(stored()).toEqual(["job a", "job b"]);
});
