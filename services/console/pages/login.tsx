import { useMutation } from "@tanstack/preact-query";
import { loginSchema } from "../../../libs/replies/index.ts";
import { cache, SESSION_KEY } from "../api/cache.ts";
import { request } from "../api/request.ts";
import { PageHead, Problem } from "../ui/layout.tsx";

const BACKENDS = (document.documentElement.dataset.backends ?? "").split(" ");

/** It stands in for whatever page the URL names, which appears after the login. */
export function LoginPage() {
  const login = useMutation({
    async mutationFn(form: HTMLFormElement) {
      const body = { eauth: BACKENDS[0], ...Object.fromEntries(new FormData(form)) };
      await request(loginSchema, "/login", { body });
      await cache.refetchQueries({ queryKey: SESSION_KEY });
      if (!cache.getQueryData(SESSION_KEY))
        throw new Error("The browser didn't keep the session. Allow cookies for this site.");
    },
  });
  return (
    <form
      class="card card-body login"
      onSubmit={(event) => {
        event.preventDefault();
        if (!login.isPending) login.mutate(event.currentTarget);
      }}
    >
      <PageHead title="Log in" />
      <label class="field">
        User
        <input name="username" type="text" autocomplete="username" autocapitalize="off" required />
      </label>
      <label class="field">
        Password
        <input name="password" type="password" autocomplete="current-password" required />
      </label>
      {BACKENDS.length > 1 && (
        <label class="field">
          Checked by
          <select name="eauth">
            {BACKENDS.map((backend) => (
              <option key={backend}>{backend}</option>
            ))}
          </select>
        </label>
      )}
      <Problem error={login.error} />
      <button type="submit" class="primary" aria-disabled={login.isPending}>
        Log in
      </button>
    </form>
  );
}
