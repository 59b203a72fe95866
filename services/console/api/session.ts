import { useQuery } from "@tanstack/preact-query";
import { createContext } from "preact";
import { useContext } from "preact/hooks";
import { loginSchema, rightsSchema } from "../../../libs/replies/index.ts";
import { SESSION_KEY } from "./cache.ts";
import { ApiError, request } from "./request.ts";

const CHECK_EVERY_MS = 5000;

export interface Session {
  readonly user: string;
  readonly via: string;
  /** Those that the user's rules name. It only decides what is offered: the master judges each request. */
  readonly runners: readonly string[];
}

async function readSession(): Promise<Session | null> {
  try {
    const [{ user, via }, { runners }] = await Promise.all([
      request(loginSchema, "/login"),
      request(rightsSchema, "/rights"),
    ]);
    return { user, via, runners };
  } catch (error) {
    if (error instanceof ApiError && error.status === 401) return null;
    throw error;
  }
}

/** Its data is null while nobody is logged in. Asking is also how a quiet page notices an outage. */
export function useSessionQuery() {
  return useQuery({
    queryKey: SESSION_KEY,
    queryFn: readSession,
    refetchInterval: ({ state }) => (state.data && !state.error ? CHECK_EVERY_MS : false),
  });
}

export const NOBODY: Session = { user: "", via: "", runners: [] };
export const SessionContext = createContext(NOBODY);
export const useSession = (): Session => useContext(SessionContext);
export const useMay = (runner: string): boolean => useSession().runners.includes(runner);
