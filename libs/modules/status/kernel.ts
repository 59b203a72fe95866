import { loadavg, uptime } from "node:os";
import { ExecutionError } from "../../execution/index.ts";
import { labelledLines, readSystemFile, wordsByLine } from "../../host/system/index.ts";
import { type Dict, dict, float, int, type Value } from "../../python/index.ts";

const CPU_TIMES = "user nice system idle iowait irq softirq steal";
const DISK_FIELDS =
  "major minor device reads_issued reads_merged sectors_read ms_spent_reading writes_completed writes_merged " +
  "sectors_written ms_spent_writing io_in_progress ms_spent_in_io weighted_ms_spent_in_io";
const NETWORK_FIELDS =
  "iface rx_bytes rx_packets rx_errs rx_drop rx_fifo rx_frame rx_compressed rx_multicast " +
  "tx_bytes tx_packets tx_errs tx_drop tx_fifo tx_colls tx_carrier tx_compressed";

export function readProc(name: string): string {
  const content = readSystemFile(`/proc/${name}`);
  if (content === "") throw new ExecutionError(`This host has no /proc/${name}, which this function reads.`);
  return content;
}

/** Counters can pass 2^53. */
const typed = (word = ""): Value => (/^-?\d+$/.test(word) ? int(BigInt(word)) : word);

function record(fields: string[], words: string[]): Dict {
  return new Map(fields.map((field, at) => [field, typed(words[at])]));
}

export function uptimeReport(users: number): Dict {
  const seconds = Math.floor(uptime());
  const since = new Date(Date.now() - seconds * 1000);
  return dict({
    seconds,
    since_iso: since.toISOString().replace("Z", "000"),
    since_t: Math.floor(since.getTime() / 1000),
    days: Math.floor(seconds / 86_400),
    time: `${Math.floor((seconds % 86_400) / 3600)}:${Math.floor((seconds % 3600) / 60)}`,
    users,
  });
}

/** The reports that only read the kernel's tables, with their documentation. */
export const kernelReports: Record<string, [doc: string, read: () => Dict]> = {
  loadavg: [
    "Returns the load averages.",
    () => {
      const [one, five, fifteen] = loadavg().map(float);
      return dict({ "1-min": one, "5-min": five, "15-min": fifteen });
    },
  ],
  meminfo: [
    "Returns the memory figures.",
    () =>
      new Map(
        labelledLines(readProc("meminfo")).map(([name, amount]) => {
          const [value, unit] = amount.split(" ");
          return [name, dict({ value, unit })];
        }),
      ),
  ],
  cpuinfo: [
    "Returns the description of the last processor.",
    () =>
      new Map(
        labelledLines(readProc("cpuinfo")).map(([name, value]) => [
          name,
          name === "flags" ? value.split(" ") : value,
        ]),
      ),
  ],
  cpustats: [
    "Returns the processor times and the kernel's counters.",
    () =>
      new Map(
        wordsByLine(readProc("stat")).map(([name = "", ...figures]): [string, Value] => {
          const [total = 0, ...parts] = figures.map((figure) => typed(figure));
          if (name === "cpu") return [name, record(CPU_TIMES.split(" "), figures)];
          if (name === "intr") return [name, dict({ total, irqs: parts })];
          return [name, name === "softirq" ? dict({ total, softirqs: parts }) : total];
        }),
      ),
  ],
  diskstats: [
    "Returns the counters of each block device.",
    () =>
      new Map(
        wordsByLine(readProc("diskstats")).map((words) => [
          words[2] ?? "",
          record(DISK_FIELDS.split(" "), words),
        ]),
      ),
  ],
  netdev: [
    "Returns the counters of each network interface.",
    () => {
      const rows = wordsByLine(readProc("net/dev").replaceAll(":", " ")).slice(2);
      return new Map(rows.map((words) => [words[0] ?? "", record(NETWORK_FIELDS.split(" "), words)]));
    },
  ],
  netstats: [
    "Returns the network protocols' counters.",
    () => {
      // Each line of names is followed by a line of their values.
      const rows = wordsByLine(readProc("net/netstat"));
      return new Map(
        rows.flatMap(([title = "", ...names], at) =>
          at % 2 === 0
            ? [[title.replace(":", ""), record(names, rows[at + 1]?.slice(1) ?? [])] as const]
            : [],
        ),
      );
    },
  ],
  vmstats: [
    "Returns the virtual memory counters.",
    () => new Map(wordsByLine(readProc("vmstat")).map(([name = "", count]) => [name, typed(count)])),
  ],
};
