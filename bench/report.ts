import { cpus, totalmem } from "node:os";
import { join } from "node:path";
import { findPostgres } from "../infra/sandbox/postgres.ts";
import { versionIn } from "./measure.ts";
import { type Finding, figure } from "./row.ts";
import { execute } from "./run.ts";

async function versionOf(program: string): Promise<string> {
  const { code, stdout, stderr } = await execute([program, "--version"]).finished;
  if (code !== 0) throw new Error(`${program} does not run: ${stderr}`);
  return versionIn(stdout);
}

export async function describeMachine(broker: string): Promise<string> {
  const postgres = findPostgres();
  const programs = [
    `Node ${process.versions.node}`,
    `nats-server ${await versionOf(broker)}`,
    postgres ? `PostgreSQL ${await versionOf(join(postgres, "postgres"))}` : "no PostgreSQL",
  ];
  const memory = `${Math.round(totalmem() / 2 ** 30)} GiB`;
  return `${cpus().length} cores of ${cpus()[0]?.model}, ${memory}; ${programs.join(", ")}.`;
}

export const verdictOf = ({ met }: Finding): string => (met === undefined ? "" : met ? "met" : "MISSED");

/** What a run has found so far. */
export class Report {
  /** Set once Salt is known to run. */
  saltVersion: string | undefined;
  readonly #machine: string;
  readonly #quick: boolean;
  readonly #findings: (Finding & { row: string })[] = [];
  readonly #times: string[] = [];
  readonly #problems: string[] = [];

  constructor(machine: string, quick: boolean) {
    this.#machine = machine;
    this.#quick = quick;
  }

  get isAllMet(): boolean {
    return this.#problems.length === 0 && this.#findings.every(({ met }) => met !== false);
  }

  addFindings(row: string, findings: readonly Finding[]): void {
    this.#findings.push(...findings.map((finding) => ({ ...finding, row })));
  }

  addTime(part: string, ms: number): void {
    this.#times.push(`${part} ${Math.round(ms / 1000)}`);
  }

  addProblem(sentence: string): void {
    this.#problems.push(sentence);
  }

  text(): string {
    const notes = [
      this.#machine,
      this.saltVersion
        ? `Salt ${this.saltVersion} was measured in this run.`
        : "Salt was not measured: the ratios use recorded figures of Salt 3006.0 on two AMD EPYC cores. See --salt.",
      `The run took ${figure(process.uptime() / 60)} minutes. In seconds: ${this.#times.join(", ")}.`,
      ...(this.#quick
        ? ["With --quick the sizes are not the targets' own, so met and missed mean little."]
        : []),
      ...this.#problems,
    ];
    return `${this.#table()}\n\n${notes.join("\n")}\n`;
  }

  /** Markdown, with its columns lined up. */
  #table(): string {
    const head = ["Row", "Work", "Brine", "Against", "Result", "Target", ""];
    const body = this.#findings.map((finding) => {
      const { row, work, brine, against, result, target } = finding;
      return [row, work, brine, against, result, target, verdictOf(finding)];
    });
    const widths = head.map((_, at) =>
      Math.max(3, ...[head, ...body].map((cells) => cells[at]?.length ?? 0)),
    );
    return [head, widths.map((width) => "-".repeat(width)), ...body]
      .map((cells) => `| ${cells.map((cell, at) => cell.padEnd(widths[at] ?? 0)).join(" | ")} |`)
      .join("\n");
  }
}
