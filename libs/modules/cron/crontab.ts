import { joinLines, splitLines } from "../../host/files/index.ts";

/** Salt's words, so that either tool can take over the other's crontabs. */
const MARKER = "# Lines below here are managed by Salt, do not edit";
const IDENTIFIER = "SALT_CRON_IDENTIFIER:";
const NO_IDENTIFIER = "NO ID SET";
const DISABLED = "#DISABLED#";

const JOB = /^\s*(@\w+|[\d*]\S*(?:\s+\S+){4})\s+(\S.*)$/s;
const VARIABLE = /^\s*([A-Za-z_]\w*)\s*=\s*(.*)$/s;

export interface Job {
  /** Five fields, or one word such as `@daily`. */
  readonly schedule: string[];
  readonly command: string;
  readonly identifier?: string;
  readonly comment?: string;
  readonly commented: boolean;
}

/** Keeps its own lines, so what Brine doesn't change is written back as it was. */
export interface Entry {
  readonly lines: string[];
  readonly job?: Job;
  readonly variable?: { readonly name: string; readonly value: string };
}

export interface Crontab {
  /** What stands above the marker belongs to the user. */
  readonly unmanaged: string[];
  readonly entries: Entry[];
}

export function parseCrontab(content: string): Crontab {
  const lines = splitLines(content);
  const marker = lines.includes(MARKER) ? lines.indexOf(MARKER) : lines.length;
  const entries: Entry[] = [];
  let notes: string[] = [];
  for (const line of lines.slice(marker + 1)) {
    const commented = line.startsWith(DISABLED);
    const [, schedule, command = ""] = JOB.exec(commented ? line.slice(DISABLED.length) : line) ?? [];
    if (schedule === undefined && (line.startsWith("#") || line.trim() === "")) {
      notes.push(line);
      continue;
    }
    if (schedule === undefined) {
      const [, name, value = ""] = VARIABLE.exec(line) ?? [];
      if (notes.length > 0) entries.push({ lines: notes });
      entries.push({ lines: [line], variable: name === undefined ? undefined : { name, value } });
    } else {
      const job = { schedule: schedule.split(/\s+/), command, commented, ...readNotes(notes) };
      entries.push({ lines: [...notes, line], job });
    }
    notes = [];
  }
  // Above the first entry, trailing notes can't be mistaken for the comment of a job added later.
  return { unmanaged: [...lines.slice(0, marker), ...notes], entries };
}

function readNotes(notes: string[]): Pick<Job, "comment" | "identifier"> {
  const written = notes.filter((note) => note.startsWith("#")).map((note) => note.replace(/^# ?/, ""));
  const identifier = written
    .findLast((note) => note.includes(IDENTIFIER))
    ?.split(IDENTIFIER)[1]
    ?.trim();
  const comment = written
    .map((note) => note.split(IDENTIFIER)[0])
    .join("\n")
    .trim();
  return { comment: comment || undefined, identifier: identifier === NO_IDENTIFIER ? undefined : identifier };
}

export function jobEntry(job: Job): Entry {
  const note = [job.comment, job.identifier && `${IDENTIFIER}${job.identifier}`].filter(Boolean).join(" ");
  const line = `${job.commented ? DISABLED : ""}${job.schedule.join(" ")} ${job.command}`;
  return { job, lines: [...splitLines(note).map((part) => `# ${part}`), line] };
}

export function formatCrontab({ unmanaged, entries }: Crontab): string {
  return joinLines([...unmanaged, MARKER, ...entries.flatMap(({ lines }) => lines)]);
}

/** The entries that have this identifier, and those that have none but run this command. */
export function findJobs({ entries }: Crontab, command: string, identifier: string | undefined) {
  return {
    identified: identifier ? entries.filter(({ job }) => job?.identifier === identifier) : [],
    nameless: entries.filter(({ job }) => job && !job.identifier && job.command === command),
  };
}
