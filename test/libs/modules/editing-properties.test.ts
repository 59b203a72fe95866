import { chmodSync, linkSync, lstatSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { describe, expect, it } from "vitest";
import { Dice } from "../../support/dice.ts";
import { useStandIns } from "../../support/stand-ins.ts";
import { useThrowawayRoot } from "../../support/throwaway-root.ts";
import { scratchHost } from "./file/support.ts";

const SEED = 16;
const ROUNDS = 10;
const KEY = "AAAAC3NzaC1lZDI1NTE5AAAAIAEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEBAQEB";
/** One character for each byte: Latin-1, UTF-8, a line separator, a lone carriage return, and spaces at the end. */
const ODD_ENDINGS = [
  "",
  " caf\xe9",
  " caf\xc3\xa9",
  " a\xe2\x80\xa8b",
  " a\rb",
  " \t",
  " \xff\xc3",
  " $& \\1 [x",
];
const MARKER = "# Lines below here are managed by Salt, do not edit";

interface Subject {
  readonly fun: string;
  readonly args: object;
  /** Lines that the state is about. Each is in the file up to twice. */
  readonly own?: string[];
  /** What the file always starts with. */
  readonly head?: string[];
  /** How the lines start that it must leave alone. */
  readonly other?: string;
  /** What the file holds after a success, and what it doesn't. */
  readonly has?: RegExp;
  readonly lacks?: RegExp;
}

/** A text with lines that are not the state's business, each holding "other". */
function draw({ own = [], head = [], other = "# other" }: Subject, dice: Dice): string {
  const others = Array.from(
    { length: dice.between(1, 5) },
    (_, at) => `${other}${at} of this file${dice.pick(ODD_ENDINGS)}`,
  );
  const owned = own.flatMap((line) => Array<string>(dice.between(0, 2)).fill(line));
  return [...head, ...dice.shuffled([...others, ...owned])].join("\n") + (dice.chance(0.7) ? "\n" : "");
}

interface Place {
  write(text: string, dice: Dice): unknown;
  /** The text first, and then whatever else would show that the file was touched. */
  look(): Promise<[string, ...unknown[]]>;
  run(test: boolean): Promise<{ result: boolean | null; comment: string; changes: object }>;
}

async function holdToPromises(subject: Subject, place: Place, rounds = ROUNDS): Promise<void> {
  const dice = new Dice(SEED, JSON.stringify([subject.fun, subject.has?.source, subject.own]));
  const others = (text: string) => text.split("\n").filter((line) => line.includes("other"));
  let changes = 0;
  for (let round = 0; round < rounds; round++) {
    const text = draw(subject, dice);
    const about = JSON.stringify(text);
    await place.write(text, dice);
    const before = await place.look();
    const forecast = await place.run(true);
    expect(await place.look(), about).toEqual(before);
    const outcome = await place.run(false);
    const after = await place.look();
    const changed = Object.keys(outcome.changes).length > 0;
    expect(forecast.result, `${about} ${outcome.comment}`).toBe(changed ? null : outcome.result);
    expect(after[0] !== before[0], about).toBe(changed);
    expect(others(after[0]), about).toEqual(others(text));
    if (outcome.result && subject.has) expect(after[0], about).toMatch(subject.has);
    if (outcome.result && subject.lacks) expect(after[0], about).not.toMatch(subject.lacks);
    const again = await place.run(false);
    expect([again.result, again.changes, await place.look()], about).toEqual([outcome.result, {}, after]);
    changes += Number(changed);
  }
  expect(changes).toBeGreaterThan(0);
}

const title = ({ fun, args }: Subject) => `${fun} ${JSON.stringify(args).slice(0, 60)}`;

describe("in a scratch folder", () => {
  useStandIns({}, { sysctl: "echo 2" });
  const [a1, a2] = [/^a=1$/m, /^a=2$/m];
  const keys = { name: KEY, user: "root" };
  const subjects: Subject[] = [
    {
      fun: "file.replace",
      args: { pattern: "^a=.*", repl: "a=2", append_if_not_found: true },
      own: ["a=1"],
      has: a2,
      lacks: a1,
    },
    {
      fun: "file.line",
      args: { mode: "delete", content: "a=1" },
      own: ["a=1"],
      other: "a=1 other",
      lacks: a1,
    },
    { fun: "file.line", args: { mode: "replace", match: "^a=1", content: "a=2" }, own: ["a=1"], lacks: a1 },
    { fun: "file.line", args: { mode: "insert", location: "end", content: "a=2" }, own: ["a=2"], has: a2 },
    {
      fun: "file.line",
      args: { mode: "ensure", after: "^top", content: "a=2" },
      own: ["top"],
      has: /top\na=2/,
    },
    {
      fun: "file.blockreplace",
      args: { marker_start: "<<", marker_end: ">>", content: "a=2", append_if_not_found: true },
      own: ["<<\na=1\n>>"],
      has: a2,
      lacks: a1,
    },
    { fun: "file.append", args: { text: "a=2" }, own: ["a=2"], has: a2 },
    { fun: "file.prepend", args: { text: "a=2" }, own: ["a=2"], has: a2 },
    { fun: "file.comment", args: { regex: "^a=1" }, own: ["a=1", "#a=1"], lacks: a1 },
    { fun: "file.uncomment", args: { regex: "^a=1" }, own: ["a=1", "#a=1"], has: a1 },
    {
      fun: "file.keyvalue",
      args: { key: "a", value: "2", append_if_not_found: true },
      own: ["a=1", "a=2"],
      has: a2,
      lacks: a1,
    },
    {
      fun: "host.present",
      args: { name: "db", ip: "192.0.2.2", clean: true },
      own: ["192.0.2.1 db", "192.0.2.2 web"],
      other: "192.0.2.9  h # other",
      has: /^192.0.2.2\s.*db/m,
      lacks: /^192.0.2.1\s/m,
    },
    {
      fun: "host.absent",
      args: { name: "db", ip: "192.0.2.1" },
      own: ["192.0.2.1 DB", "192.0.2.1 web db"],
      other: "192.0.2.1 h # other",
      lacks: /db/i,
    },
    {
      fun: "sysctl.present",
      args: { name: "test.a", value: 2 },
      own: ["test.a=1"],
      has: /^test.a = 2$/m,
      lacks: /=1/,
    },
    {
      fun: "ssh_auth.present",
      args: { ...keys, comment: "new" },
      own: [`ssh-ed25519 ${KEY} old`],
      other: "ssh-rsa AAAA other",
      has: / new$/m,
      lacks: / old/,
    },
    {
      fun: "ssh_auth.absent",
      args: keys,
      own: [`ssh-ed25519 ${KEY} \xe9\rx`, `no-pty rsa-sha2-256 ${KEY}`],
      other: "ssh-rsa AAAA other",
      lacks: /AAAAC3/,
    },
  ];

  it.for(subjects.map((subject) => [title(subject), subject] as const))("%s", async ([, subject]) => {
    const host = await scratchHost();
    const [path, twin] = [host.at("f"), host.at("twin")];
    host.context.opts.set("hosts.file", path);
    const args = { ...subject.args, ...(/^(sysctl|ssh_auth)/.test(subject.fun) ? { config: path } : {}) };
    let kept: unknown[] = [];
    const attributes = () => [lstatSync(path).mode, lstatSync(path).nlink];
    await holdToPromises(subject, {
      write(text, dice) {
        for (const name of [path, twin]) rmSync(name, { force: true });
        writeFileSync(path, text, "latin1");
        chmodSync(path, dice.pick([0o600, 0o640, 0o755]));
        if (dice.chance(0.5)) linkSync(path, twin);
        kept = attributes();
      },
      async look() {
        expect(attributes()).toEqual(kept);
        return [
          readFileSync(path, "latin1"),
          lstatSync(path).ino,
          lstatSync(path).ctimeMs,
          readdirSync(host.root),
        ];
      },
      run: (test) => host.run(subject.fun, args, test),
    });
  });

  it.for([
    ["file.managed", { contents: "a: 2" }, "f"],
    ["file.serialize", { dataset: { a: 2 }, merge_if_exists: true }, "f"],
    ["grains.present", { name: "a", value: 2 }, "../grains"],
  ] as const)("%s keeps the mode and links of the file that it rewrites", async ([fun, args, name]) => {
    const dice = new Dice(SEED, fun);
    for (let round = 0; round < 3; round++) {
      const rest = fun === "file.managed" ? "" : `b: ${dice.pick(["café", "1.5", "true", "'1'"])}\n`;
      const host = await scratchHost({ [name]: `a: ${dice.between(3, 9999)}\n${rest}` });
      const [mode, before] = [dice.pick([0o600, 0o640]), host.read(name)];
      chmodSync(host.at(name), mode);
      linkSync(host.at(name), host.at("twin"));
      expect([(await host.run(fun, args, true)).result, host.read(name)]).toEqual([null, before]);
      await host.converge(fun, args);
      expect(host.read("twin")).toMatch(/^a: 2\n/);
      expect([host.read("twin").slice(5).replace('"caf\\xE9"', "café"), host.mode(name)]).toEqual([
        rest,
        mode,
      ]);
    }
  });
});

describe.for([
  ["Debian", "/etc/apt/sources.list", ["pkgrepo", "cron"]],
  ["RedHat", "/etc/yum.repos.d/test.repo", ["pkgrepo"]],
] as const)("in a throwaway root of %s", ([family, repositories, modules]) => {
  const machine = useThrowawayRoot({
    tools: ["crontab"],
    grains: { os_family: family },
    setUp: "rm -rf /etc/apt/sources.list.d/* /etc/yum.repos.d; mkdir /etc/yum.repos.d",
  });
  const job = "# SALT_CRON_IDENTIFIER:job\n1 * * * * job";
  const cron = { head: [MARKER], other: "5 5 * * * other" };
  const line = "deb file:/repo stable main";
  const apt: Subject[] = [
    { fun: "pkgrepo.managed", args: { name: line, refresh: false }, own: [`# ${line}`], has: /^deb file/m },
    { fun: "pkgrepo.absent", args: { name: line }, own: [`${line} # \xe9\rx`], lacks: /^deb file/m },
  ];
  const dnf: Subject[] = [
    {
      fun: "pkgrepo.managed",
      args: { name: "r", baseurl: "file:/new", refresh: false },
      head: ["[r]", "baseurl=file:/old"],
      has: /new/,
      lacks: /old/,
    },
    {
      fun: "pkgrepo.absent",
      args: { name: "r" },
      head: ["[s]"],
      own: ["[r]\nbaseurl=file:/old\n[t]"],
      lacks: /\[r\]|old/,
    },
  ];
  const subjects: Subject[] = [
    ...(family === "Debian" ? apt : dnf),
    {
      fun: "cron.present",
      args: { name: "job", minute: 2 },
      ...cron,
      own: [job],
      has: /^2 .* job$/m,
      lacks: /^1 /m,
    },
    { fun: "cron.absent", args: { name: "job" }, ...cron, own: [job, "1 * * * * job"], lacks: /job/ },
    {
      fun: "cron.env_present",
      args: { name: "A", value: "2" },
      ...cron,
      own: ["A=1"],
      has: /^A=2$/m,
      lacks: /A=1/,
    },
    { fun: "cron.env_absent", args: { name: "A" }, ...cron, own: ["A=1"], lacks: /A=/ },
  ].filter(({ fun }) => modules.some((module) => fun.startsWith(module)));

  it.for(subjects.map((subject) => [title(subject), subject] as const))("%s", async ([, subject]) => {
    const isCron = subject.fun.startsWith("cron");
    // The stored crontab has three lines of its own on top.
    const [put, get] = isCron
      ? ["awk 1 | crontab -", "tail -n +4 /var/spool/cron/crontabs/root"]
      : [`cat >${repositories}`, `cat ${repositories}`];
    const place: Place = {
      write: (text) => machine.shell(`echo ${btoa(text)} | base64 -d | ${put}`),
      look: async () => [atob(await machine.shell(`${get} | base64`))],
      run: (test) => machine.state(subject.fun, { ...subject.args }, test),
    };
    await holdToPromises(subject, place, 4);
  });
});
