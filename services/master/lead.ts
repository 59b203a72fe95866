import { serve } from "../../libs/bus/index.ts";
import { everySubjectOf, nameIn } from "../../libs/protocol/index.ts";
import { Gate } from "./access/gate.ts";
import { announceChange, keepSummingUpRefusals, recordRotation } from "./access/record.ts";
import { RecentItems } from "./feed/recent.ts";
import { feedRoutes } from "./feed/routes.ts";
import { Dispatcher } from "./jobs/dispatcher.ts";
import { jobRoutes } from "./jobs/job-routes.ts";
import { KillCourier } from "./jobs/kill-courier.ts";
import { ReturnBudget } from "./jobs/return-budget.ts";
import { Supervisor } from "./jobs/supervisor.ts";
import { Accounts } from "./keys/accounts.ts";
import { serveEnrolment } from "./keys/enrolment.ts";
import { joinFileRoutes } from "./keys/join-files.ts";
import { KeyRing } from "./keys/key-ring.ts";
import { operatorRoutes } from "./keys/operator-routes.ts";
import { deliverPapers, papersRoutes } from "./keys/papers.ts";
import { Seals } from "./keys/seals.ts";
import { loginRoutes } from "./logins/routes.ts";
import type { MasterMetrics } from "./metrics.ts";
import { Orchestrator } from "./orchestration/orchestrator.ts";
import { Reactor } from "./reactor/reactor.ts";
import { runnerRoutes } from "./runners/index.ts";
import { keepSchedule } from "./schedule/index.ts";
import { fileRoutes, keepGitFetched } from "./serving/files.ts";
import { followerRoutes } from "./serving/followers.ts";
import { type ClockSkews, greetingRoutes } from "./serving/greetings.ts";
import { mineRoutes } from "./serving/mine.ts";
import { OutputTails } from "./serving/output-tails.ts";
import { permittedRoutes } from "./serving/permitted.ts";
import { pillarRoutes } from "./serving/pillar.ts";
import { receiptRoutes } from "./serving/receipts.ts";
import { secretRoutes } from "./serving/secrets.ts";
import { surveyRoute } from "./serving/survey.ts";
import { FencedError } from "./state/fenced-writes.ts";
import { reportFailure, type Term } from "./term.ts";
import { COST, FloodGuard } from "./upkeep/flood-guard.ts";
import { Reconciler } from "./upkeep/reconcile.ts";
import { keepLogTrimmed } from "./upkeep/trim.ts";

/** Their subjects end in a name, but no minion writes them. */
const MASTERS_RECORDS = new Set(["key", "operator", "token", "join", "papers", "schedule", "runner"]);

/** Starts all that only the leading master does. It stops with the term. */
export async function lead(term: Term, metrics: MasterMetrics): Promise<void> {
  const { connection, followed } = term;
  const accounts = new Accounts(term);
  const seals = new Seals(term);
  const keyRing = new KeyRing(term, accounts, seals);
  const floodGuard = new FloodGuard(term, (minion) => {
    keyRing.suspend(minion).catch((error: unknown) => reportFailure(term, `Cutting off ${minion}`, error));
  });
  const reconciler = new Reconciler(term, (strangers) => accounts.turnAway(strangers));
  const reactor = new Reactor(term);
  // Before anything is served, so that no reactor misses what this term causes.
  await reactor.configureOrReport();
  // No job may be decided on presence or keys from before an outage.
  await Promise.all([reconciler.run(), accounts.push()]);

  const dispatcher = new Dispatcher(term, seals, floodGuard);
  const supervisor = new Supervisor(term, dispatcher);
  const budget = new ReturnBudget(term);
  const courier = new KillCourier(term, dispatcher);
  const orchestrator = new Orchestrator(term, supervisor);
  const recent = new RecentItems(term);
  followed.listener = (entry, applied, message) => {
    const { payload } = message;
    const { event, name, time } = entry;
    if (event.type === "leading" && event.epoch !== term.epoch) throw new FencedError();
    if (name !== "" && !MASTERS_RECORDS.has(event.type))
      floodGuard.charge(name, COST.event, time, payload.length);
    metrics.observe(entry);
    announceChange(term, entry);
    budget.observe(entry, payload.length);
    supervisor.observe(entry, applied);
    courier.observe(entry, applied);
    orchestrator.observe(entry, applied);
    recent.observe(entry, message);
    reactor.observe(message);
  };
  const outputTails = new OutputTails(term.state.jobs);
  connection.subscribe(everySubjectOf("output"), {
    callback(error, message) {
      if (error) return;
      const minion = nameIn(message.subject);
      floodGuard.charge(minion, COST.request, term.now(), message.data.length);
      outputTails.observe(minion, message.data);
    },
  });

  const skews: ClockSkews = new Map();
  const routes = [
    ...jobRoutes(term, supervisor),
    ...orchestrator.routes(),
    ...greetingRoutes(term, supervisor, reconciler, skews),
    ...keyRing.routes(),
    ...operatorRoutes(term, accounts),
    ...joinFileRoutes(term, accounts),
    ...papersRoutes(term),
    ...pillarRoutes(term),
    ...secretRoutes(term),
    ...mineRoutes(term, floodGuard),
    ...fileRoutes(term),
    ...budget.routes(),
    ...receiptRoutes(term),
    ...followerRoutes(term),
    ...feedRoutes(term, recent),
    ...loginRoutes(term),
    ...outputTails.routes(),
    ...permittedRoutes(term),
    surveyRoute(term),
  ];
  const gate = new Gate(term, routes);
  routes.push(
    ...runnerRoutes({ ...term, skews, strangers: accounts.strangers, reactor, orchestrator }, gate),
  );
  serve(connection, routes, {
    gate,
    admitMinion(minion, bytes) {
      floodGuard.charge(minion, COST.request, term.now(), bytes);
      return keyRing.isSuspended(minion) ? undefined : seals.of(minion);
    },
    onError: (error) => reportFailure(term, "A request", error),
  });
  orchestrator.begin(gate);
  reactor.begin(gate);
  serveEnrolment(term, keyRing, seals);
  deliverPapers(term, keyRing, dispatcher);
  keepGitFetched(term);
  keepSchedule(term, gate);
  keepSummingUpRefusals(term);
  recordRotation(term).catch((error: unknown) => reportFailure(term, "Recording the rotation", error));
  keepLogTrimmed(term, () => metrics.countTrimRound());
}
