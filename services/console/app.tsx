import { useMutation } from "@tanstack/preact-query";
import { useLayoutEffect, useRef } from "preact/hooks";
import * as v from "valibot";
import { Link, Redirect, Route, Switch, useLocation } from "wouter-preact";
import { endSession, useOutage } from "./api/cache.ts";
import { request } from "./api/request.ts";
import { NOBODY, type Session, SessionContext, useMay, useSessionQuery } from "./api/session.ts";
import { JobPage } from "./job/page.tsx";
import { AuditPage } from "./pages/audit.tsx";
import { FleetPage } from "./pages/fleet.tsx";
import { HostPage } from "./pages/host.tsx";
import { JobsPage } from "./pages/jobs.tsx";
import { KeysPage } from "./pages/keys.tsx";
import { LoginPage } from "./pages/login.tsx";
import { RunPage } from "./run/page.tsx";
import { Blank, Failure, PageHead, Problem } from "./ui/layout.tsx";
import { BASE } from "./ui/url.ts";

/** Each with the runner that it takes a rule for. */
const SECTIONS = [
  ["/jobs", "Jobs", "jobs.list_jobs"],
  ["/run", "Run"],
  ["/fleet", "Fleet"],
  ["/keys", "Keys", "key.finger"],
  ["/audit", "Audit", "audit.list"],
] as const;

function Menu({ session, onLogOut }: { session: Session | null | undefined; onLogOut(): void }) {
  const [path] = useLocation();
  return (
    <>
      <nav aria-label="Sections">
        {SECTIONS.filter(([, , runner]) => !runner || session?.runners.includes(runner)).map(
          ([href, label]) => (
            <Link key={href} href={href} aria-current={path.startsWith(href) ? "page" : undefined}>
              {label}
            </Link>
          ),
        )}
      </nav>
      <div class="account">
        <span class="quiet clipped">{session?.user}</span>
        <button type="button" onClick={onLogOut}>
          Log out
        </button>
      </div>
    </>
  );
}

function Pages() {
  return (
    <Switch>
      <Route path="/">
        <Redirect to={useMay("jobs.list_jobs") ? "/jobs" : "/run"} replace />
      </Route>
      <Route path="/jobs" component={JobsPage} />
      <Route path="/jobs/:jid">{({ jid }) => <JobPage key={jid} jid={jid} />}</Route>
      <Route path="/run" component={RunPage} />
      <Route path="/fleet" component={FleetPage} />
      <Route path="/fleet/host" component={HostPage} />
      <Route path="/keys" component={KeysPage} />
      <Route path="/audit" component={AuditPage} />
      <Route>
        <PageHead title="Not found" />
        <Blank title="The console has no such page" />
      </Route>
    </Switch>
  );
}

export function App() {
  const outage = useOutage();
  const { data: session, error, refetch } = useSessionQuery();
  const logOut = useMutation({
    mutationFn: () => request(v.unknown(), "/logout", { body: {} }),
    onSuccess: endSession,
  });
  const [path] = useLocation();
  const main = useRef<HTMLElement>(null);
  const isLoggedOut = session === null;
  // A job is asked for beside the session, which only its buttons wait for.
  const viewer = session === undefined && /^\/jobs\/./.test(path) ? NOBODY : session;
  // As when a page loads, the keyboard and the screen start from its top.
  useLayoutEffect(() => {
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
    // However the session has ended.
    if (isLoggedOut) endSession();
  }, [path, isLoggedOut]);
  return (
    <>
      <header>
        <span class="brand">
          <img src={`${BASE}/assets/icon.svg`} alt="" width="20" height="20" />
          Brine
        </span>
        {(session || error) && <Menu session={session} onLogOut={() => logOut.mutate()} />}
      </header>
      <main ref={main} tabIndex={-1}>
        {outage && (
          <p class="notice silent outage" role="alert">
            <b>Disconnected.</b> {outage} This page will catch up by itself.
          </p>
        )}
        {session && <Problem error={logOut.error} />}
        {error ? (
          <Failure error={error} retry={() => void refetch()} />
        ) : viewer ? (
          <SessionContext.Provider value={viewer}>
            <Pages />
          </SessionContext.Provider>
        ) : isLoggedOut ? (
          <LoginPage />
        ) : (
          <div class="blank loading" role="status">
            Loading…
          </div>
        )}
      </main>
    </>
  );
}
