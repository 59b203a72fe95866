import { statfs } from "node:fs/promises";
import { cpus } from "node:os";
import { setTimeout as sleep } from "node:timers/promises";
import {
  type ArgumentsOf,
  action,
  defineFunction,
  ExecutionError,
  type ExecutionModule,
  flag,
  INVALID,
  integer,
  number,
  optional,
  parameter,
  query,
  text,
  withDefault,
} from "../../execution/index.ts";
import {
  errorCode,
  labelledLines,
  listProcessIds,
  readSystemFile,
  reportLines,
  wordsByLine,
} from "../../host/system/index.ts";
import { dict, float, type Value } from "../../python/index.ts";
import { listProcesses } from "../common/processes.ts";
import { compileRegex } from "../common/regex.ts";

const off = withDefault(flag, false);
const signal = withDefault(integer, 15);
const CPU_MODES = "user nice system idle iowait irq softirq steal guest guest_nice".split(" ");
const TICKS_PER_SECOND = 100;

/** To kill(2), 0 and below mean whole groups of processes. */
const pid = parameter("a process id above 0", (value) => {
  const id = integer.convert(value);
  return id !== INVALID && id > 0 ? id : INVALID;
});

/** An empty pattern, as from a variable that wasn't set, would select every process. */
const pattern = parameter("text that isn't empty", (value) => text.convert(value) || INVALID);
const searchParams = { pattern, user: optional(text), full: off };

async function search(
  named: ArgumentsOf<typeof searchParams>,
  fits: (line: string) => boolean,
): Promise<number[]> {
  const processes = (await listProcesses()).filter(
    ({ user }) => named.user === undefined || user === named.user,
  );
  return (
    processes
      .filter((each) => fits(named.full ? each.cmd : readSystemFile(`/proc/${each.pid}/comm`)))
      .map((each) => each.pid)
      // Under brine-call, the job's own command line holds the pattern.
      .filter((id) => id !== process.pid && !(named.full && id === process.ppid))
  );
}

function send(id: number, which: number): boolean {
  try {
    return process.kill(id, which);
  } catch (error) {
    if (errorCode(error) === "ESRCH") return false;
    throw new ExecutionError(`Signal ${which} could not be sent to process ${id}: ${errorCode(error)}`);
  }
}

const percent = (part: number, whole: number) =>
  float(whole > 0 ? Math.round((part / whole) * 1000) / 10 : 0);

function memory(): (name: string) => number {
  const lines = new Map(labelledLines(readSystemFile("/proc/meminfo")));
  return (name) => Number.parseInt(lines.get(name) ?? "0", 10) * 1024;
}

/** The ticks in each mode: of all processors together, or of each. */
function cpuTicks(perCpu: boolean): number[][] {
  const rows = wordsByLine(readSystemFile("/proc/stat")).filter(([name = ""]) =>
    perCpu ? /^cpu\d/.test(name) : name === "cpu",
  );
  return rows.map((row) => row.slice(1).map(Number));
}

const oneOrEach = (values: Value[], perCpu: boolean) => (perCpu ? values : (values[0] ?? null));
const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

export const functions: ExecutionModule = {
  get_pid_list: query("Returns the ids of all processes.", {}, () => listProcessIds().sort((a, b) => a - b)),
  pgrep: defineFunction({
    doc: "Returns the ids of the processes whose name, or with full=True whose command line, holds a text; None if there are none.",
    mode: "isolated",
    params: { ...searchParams, pattern_is_regex: off },
    async run(named) {
      const regex = named.pattern_is_regex ? compileRegex(named.pattern) : undefined;
      const found = await search(named, (line) => regex?.test(line) ?? line.includes(named.pattern));
      return found.length > 0 ? found : null;
    },
  }),
  pkill: action(
    "Signals the processes that pgrep finds, and returns their ids under 'killed', or None.",
    { pattern, user: searchParams.user, signal, full: off },
    async (named) => {
      const killed = (await search(named, (line) => line.includes(named.pattern))).filter((id) =>
        send(id, named.signal),
      );
      return killed.length > 0 ? dict({ killed }) : null;
    },
  ),
  kill_pid: action("Signals a process. Returns False if there is none.", { pid, signal }, (named) =>
    send(named.pid, named.signal),
  ),
  psaux: defineFunction({
    doc: "Returns the pattern, the lines of 'ps aux' that it matches, and their number.",
    mode: "isolated",
    params: { name: text },
    async run({ name }, context) {
      const regex = compileRegex(name);
      const lines = (await reportLines(["ps", "aux"], context)).filter(
        (line) => regex.test(line) && !line.includes("ps.psaux"),
      );
      return [name, lines, `${lines.length} occurence(s).`];
    },
  }),
  num_cpus: query("Returns the number of processors.", {}, () => cpus().length),
  boot_time: query("Returns when the host started, in seconds since 1970.", {}, () =>
    Number(/^btime (\d+)/m.exec(readSystemFile("/proc/stat"))?.[1]),
  ),
  cpu_times: query(
    "Returns the seconds that the processors have spent in each mode.",
    { per_cpu: off },
    ({ per_cpu }) =>
      oneOrEach(
        cpuTicks(per_cpu).map(
          (ticks) => new Map(CPU_MODES.map((mode, at) => [mode, float((ticks[at] ?? 0) / TICKS_PER_SECOND)])),
        ),
        per_cpu,
      ),
  ),
  cpu_percent: action(
    "Returns how busy the processors are, over an interval in seconds.",
    { interval: withDefault(number, 0.1), per_cpu: off },
    async ({ interval, per_cpu }, context) => {
      const before = cpuTicks(per_cpu);
      await sleep(interval * 1000, undefined, { signal: context.signal });
      const shares = cpuTicks(per_cpu).map((ticks, cpu) => {
        // Guests' time is in the user's already.
        const spent = ticks
          .slice(0, CPU_MODES.indexOf("guest"))
          .map((count, at) => count - (before[cpu]?.[at] ?? 0));
        return percent(
          sum(spent.filter((_, at) => !/^(idle|iowait)$/.test(CPU_MODES[at] ?? ""))),
          sum(spent),
        );
      });
      return oneOrEach(shares, per_cpu);
    },
  ),
  total_physical_memory: query("Returns the size of the memory, in bytes.", {}, () => memory()("MemTotal")),
  virtual_memory: query("Returns the use of the memory, in bytes.", {}, () => {
    const read = memory();
    const [total, available, free, buffers] = [
      read("MemTotal"),
      read("MemAvailable"),
      read("MemFree"),
      read("Buffers"),
    ];
    const cached = read("Cached") + read("SReclaimable");
    const rest = {
      active: read("Active"),
      inactive: read("Inactive"),
      buffers,
      cached,
      shared: read("Shmem"),
      slab: read("Slab"),
    };
    return dict({
      total,
      available,
      percent: percent(total - available, total),
      used: total - free - buffers - cached,
      free,
      ...rest,
    });
  }),
  swap_memory: query("Returns the use of the swap space, in bytes.", {}, () => {
    const read = memory();
    const [total, free] = [read("SwapTotal"), read("SwapFree")];
    const pages = new Map(
      wordsByLine(readSystemFile("/proc/vmstat")).map(([name, count]) => [name, Number(count) * 4096]),
    );
    return dict({
      total,
      used: total - free,
      free,
      percent: percent(total - free, total),
      sin: pages.get("pswpin") ?? 0,
      sout: pages.get("pswpout") ?? 0,
    });
  }),
  disk_usage: query(
    "Returns the space of the file system that holds a path, in bytes.",
    { path: text },
    async ({ path }) => {
      const { blocks, bfree, bavail, bsize } = await statfs(path);
      const [used, free] = [(blocks - bfree) * bsize, bavail * bsize];
      return dict({ total: blocks * bsize, used, free, percent: percent(used, used + free) });
    },
  ),
};
