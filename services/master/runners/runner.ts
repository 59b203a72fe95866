import type { Principal } from "../../../libs/protocol/index.ts";
import type { MasterAnswer, MasterRunnerName } from "../../../libs/runners/index.ts";
import type { Strangers } from "../keys/strangers.ts";
import type { Orchestrator } from "../orchestration/orchestrator.ts";
import type { Reactor } from "../reactor/reactor.ts";
import type { ClockSkews } from "../serving/greetings.ts";
import type { Term } from "../term.ts";

export interface AnswerContext extends Term {
  readonly skews: ClockSkews;
  readonly caller: Principal;
  readonly strangers: Strangers;
  readonly orchestrator: Orchestrator;
  readonly reactor: Reactor;
}

/** The work of a runner that libs/runners declares as the master's. */
export type Answer<Name extends MasterRunnerName> = MasterAnswer<Name, AnswerContext>;
