import type { Chunk } from "./chunks.ts";
import { ORDERING_REQUISITES, type RequisiteKind } from "./keywords.ts";

/** Running a state, or trying it in test mode for those that name it in a `prereq`. */
export interface Step {
  readonly chunk: Chunk;
  readonly trial: boolean;
}

const MAX_CYCLES = 20;
const MAX_STATES_SHOWN = 20;

/** The steps in running order: each root in turn, after whatever it needs. */
export function planSteps(roots: readonly Chunk[]): Step[] {
  // A state with a lost requisite fails where it stands, and pulls nothing forward.
  return walk(roots, (chunk) => chunk.lost.size === 0).steps;
}

export function findCycles(chunks: readonly Chunk[]): string[] {
  return walk(chunks, () => true).cycles;
}

/** A depth-first walk on a stack of its own, since a chain of requisites may be of any length. */
function walk(roots: readonly Chunk[], descends: (chunk: Chunk) => boolean) {
  const steps: Step[] = [];
  const cycles: string[] = [];
  const blamed = new Set<Chunk>();
  const runs = new Map<Chunk, "open" | "done">();
  const trials = new Map<Chunk, "open" | "done">();
  const marksOf = (step: Step) => (step.trial ? trials : runs);
  const path: { step: Step; needs: Iterator<Step> }[] = [];
  const visit = (step: Step) => {
    const mark = marksOf(step).get(step.chunk);
    if (mark === undefined) {
      marksOf(step).set(step.chunk, "open");
      path.push({ step, needs: descends(step.chunk) ? needsOf(step) : [].values() });
    } else if (mark === "open" && !blamed.has(step.chunk) && cycles.length < MAX_CYCLES) {
      const start = path.findIndex(
        (open) => open.step.chunk === step.chunk && open.step.trial === step.trial,
      );
      const members = path.slice(start).map((open) => open.step.chunk);
      for (const member of members) blamed.add(member);
      cycles.push(describeCycle(members));
    }
  };
  for (const chunk of roots) {
    visit({ chunk, trial: false });
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const need = top.needs.next();
      if (need.done) {
        marksOf(top.step).set(top.step.chunk, "done");
        steps.push(top.step);
        path.pop();
      } else visit(need.value);
    }
  }
  return { steps, cycles };
}

/** Whether the step goes by the requisite's trial, and not by its run. */
export function needsTrialOf({ chunk, trial }: Step, requisite: Chunk, kind: RequisiteKind): boolean {
  return kind === "prereq" || (trial && chunk.deferred.has(requisite));
}

function* needsOf({ chunk, trial }: Step): Generator<Step> {
  for (const kind of ORDERING_REQUISITES) {
    if (trial && kind === "prerequired") continue;
    for (const requisite of chunk.requisites.get(kind) ?? []) {
      yield { chunk: requisite, trial: needsTrialOf({ chunk, trial }, requisite, kind) };
    }
  }
}

function describeCycle(members: Chunk[]): string {
  const label = ({ module, id, origin }: Chunk) =>
    `${module}: ${id}${origin.file ? ` (${origin.file})` : ""}`;
  const shown = members.slice(0, MAX_STATES_SHOWN).map(label);
  if (members.length > MAX_STATES_SHOWN) shown.push(`${members.length - MAX_STATES_SHOWN} more`);
  const [first, second = first] = members;
  return (
    `A recursive requisite was found, SLS "${first?.origin.sls ?? ""}" ID "${first?.id}" ID "${second?.id}". ` +
    `Each of these waits for the next: ${[...shown, shown[0]].join(" -> ")}`
  );
}
