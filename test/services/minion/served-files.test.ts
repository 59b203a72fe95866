import { randomBytes } from "node:crypto";
import { readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { route, serve, sha256 } from "../../../libs/bus/index.ts";
import { Seal } from "../../../libs/bus/seal.ts";
import { systemClock } from "../../../libs/platform/index.ts";
import { decode, listEnvironments, PART_BYTES, readClock } from "../../../libs/protocol/index.ts";
import { fromPlain } from "../../../libs/python/index.ts";
import { fileRoutes } from "../../../services/master/serving/files.ts";
import { askerOver } from "../../../services/minion/host/ask-master.ts";
import { RemoteFiles } from "../../../services/minion/host/remote-files.ts";
import { Uplink } from "../../../services/minion/link/uplink.ts";
import { callOn, scratchFolder, writeFiles } from "../../libs/states/tree.ts";
import { localContext } from "../../support/local-context.ts";

/** A minion's requests and the master's answers, sealed and encoded, with no broker between them. */
function link(routesOver, onRequest = (_request) => {}) {
  const seal = new Seal(randomBytes(32));
  let deliver: (error, message) => void;
  const connection = {
    clock: systemClock,
    isClosed: () => false,
    flush: async () => {},
    subscribe(_subject, { callback }) {
      deliver = callback;
    },
    request: (subject, data, { timeout }) =>
      new Promise((resolve, reject) => {
        const timer = setTimeout(() => reject(Object.assign(new Error(), { code: "TIMEOUT" })), timeout);
        const respond = (reply) => {
          clearTimeout(timer);
          resolve({ data: reply });
        };
        onRequest(decode(data));
        deliver(null, { subject, data, reply: "inbox", respond });
      }),
  };
  serve(connection, routesOver(connection), { admitMinion: () => seal, onError: expect.unreachable });
  const uplink = new Uplink("web01", seal, systemClock);
  uplink.line = { connection };
  uplink.epoch = "first";
  return askerOver(uplink);
}

async function fleet(files, { lacks = "", onRequest = (_request) => {} } = {}) {
  const dir = scratchFolder();
  const states = join(dir, "states");
  writeFiles(states, files, dir);
  const opts = fromPlain({ file_roots: { base: [states] } });
  const asked: string[] = [];
  const ask = link(
    (connection) =>
      fileRoutes({ connection, config: { current: () => ({ opts }) } }).filter(({ name }) => name !== lacks),
    (request) => {
      if (/^(locate|read)-file/.test(request.method)) asked.push(request.method);
      onRequest(request);
    },
  );
  const served = new RemoteFiles(ask, join(dir, "cache"));
  const host = await localContext({ dir, files: served });
  const apply = (...words) => {
    asked.length = 0;
    return callOn(host, ["state.apply", ...words]);
  };
  return { dir, states, served, asked, apply, read: (name) => readFileSync(join(dir, name), "utf8") };
}

const managed = (name) => `${name}: {file.managed: [name: <root>/${name}, source: 'salt://files/${name}']}\n`;
const THREE = { "files/a": "A", "files/b": "B", "files/c": "C" };

describe("a state run's files", () => {
  test("are asked for together: the SLS files, their includes, and the sources", async () => {
    const { apply, asked, read } = await fleet({
      ...THREE,
      "one/init.sls": `include: [.x, .y]\n${managed("a")}`,
      "one/x.sls": managed("b"),
      "one/y.sls": "",
      "two.sls": managed("c"),
    });
    expect((await apply("one,two")).summary).toBe("b:true+ a:true+ c:true+");
    expect(asked).not.toContain("read-file");
    expect(["a", "b", "c"].map(read)).toEqual(["A", "B", "C"]);
    expect((await apply("one,two")).summary).toBe("b:true a:true c:true");
    expect(asked).toEqual(["locate-files", "locate-files", "locate-files"]);
  });

  test("of file.recurse are asked for together", async () => {
    const { apply, asked } = await fleet({
      ...THREE,
      "s.sls": "<root>/out: {file.recurse: [source: 'salt://files']}",
    });
    await apply("s");
    expect((await apply("s")).states).toMatchObject([
      { result: true, comment: expect.stringMatching(/correct/) },
    ]);
    expect(asked).toEqual(["locate-files", "locate-files"]);
  });

  test("are as an earlier state has left them in the roots", async () => {
    const edit = (name) =>
      `edit-${name}: {file.managed: [name: <root>/states/files/${name}, contents: new]}\n`;
    const sls = [managed("a"), edit("b"), edit("d"), managed("b"), managed("d"), managed("c")].join("");
    const { apply, read } = await fleet({ ...THREE, "s.sls": sls });
    expect((await apply("s")).retcode).toBe(0);
    expect(["a", "b", "d", "c"].map(read)).toEqual(["A", "new\n", "new\n", "C"]);
  });

  test("fail only their own states when absent or refused", async () => {
    const { apply, states } = await fleet({
      ...THREE,
      "s.sls": ["a", "none", "out", "c"].map(managed).join(""),
    });
    symlinkSync(scratchFolder(), join(states, "files/out"));
    const { summary, byId } = await apply("s", "test=True");
    expect(summary).toBe("a:null+ none:false out:false c:null+");
    expect(byId.none.comment).toContain("not found in saltenv");
    expect(byId.out.comment).toContain("outside the roots");
  });

  test("come one by one from a master that can't give several", async () => {
    const files = { ...THREE, "s.sls": ["a", "b", "c"].map(managed).join("") };
    const { apply, read } = await fleet(files, { lacks: "locate-files" });
    expect((await apply("s")).retcode).toBe(0);
    expect(["a", "b", "c"].map(read)).toEqual(["A", "B", "C"]);
  });
});

describe("a large file", () => {
  const size = 5 * PART_BYTES + 1;

  test("isn't fetched ahead of its use", async () => {
    const { served, states, asked } = await fleet(THREE);
    writeFileSync(join(states, "large"), Buffer.alloc(size));
    const answers = await served.locateMany("base", ["large", "files/a"]);
    expect(answers.map(({ path }) => path)).toEqual(["files/a"]);
    expect(asked).not.toContain("read-file");
  });

  test.each([
    ["once is asked for again", 1],
    ["at each try is an error", Number.POSITIVE_INFINITY],
  ])("that changes under the fetch %s", async (_, changes) => {
    let [content, left] = [randomBytes(size), changes];
    const onRequest = ({ request }) => {
      if (request.offset !== PART_BYTES || left-- <= 0) return;
      content = randomBytes(size);
      writeFileSync(join(states, "large"), content);
    };
    const { served, states } = await fleet({}, { onRequest });
    writeFileSync(join(states, "large"), content);
    const locating = served.locate("base", "large");
    if (changes > 1) return expect(locating).rejects.toThrow("changed while it was being fetched");
    const { localPath, sha256: told } = await locating;
    expect([told, sha256(readFileSync(localPath))]).toEqual([sha256(content), sha256(content)]);
  });
});

test.each([
  ["waits for a master that is only busy", true, ["base"]],
  ["gives up on a master that answers nothing", false, "The master can't be reached: no answer in time."],
])("a job's request %s", async (_, isAlive, outcome) => {
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout", "Date"] });
  const monotonic = vi.spyOn(systemClock, "monotonic").mockImplementation(() => Date.now());
  onTestFinished(() => {
    monotonic.mockRestore();
    vi.useRealTimers();
  });
  const after = (ms, reply) => new Promise((resolve) => setTimeout(() => resolve(reply), ms));
  const ask = link(() => [
    route(listEnvironments, () => after(120_000, ["base"])),
    route(readClock, () => after(isAlive ? 5000 : 200_000, { epoch: "first", now: 0 })),
  ]);
  const asking = ask(listEnvironments, {}).catch(({ message }) => message);
  await vi.advanceTimersByTimeAsync(121_000);
  expect(await asking).toEqual(outcome);
});
