import {
  type ArgumentsOf,
  defineState,
  flag,
  listOf,
  number,
  oneOf,
  optional,
  type StateContext,
  type StateModule,
  type StateResult,
  text,
  withDefault,
} from "../../execution/index.ts";
import { compilePattern, limitingTime } from "../../host/files/index.ts";
import { type Dict, pythonStr } from "../../python/index.ts";
import { queryUrl, repeatUntil, requestParams, waitParams, webAddress } from "./request.ts";

const params = {
  name: webAddress,
  match: optional(text),
  match_type: withDefault(oneOf("string", "pcre"), "string"),
  status: optional(listOf(text)),
  status_type: withDefault(oneOf("string", "pcre", "list"), "string"),
  test_url: optional(webAddress),
  text: optional(flag),
  ...requestParams,
  ...waitParams,
};
type Named = ArgumentsOf<typeof params>;

const lacks = {
  header_file: null,
  auth: null,
  cookies: null,
  cookie_jar: null,
  persist_session: false,
  data_render: false,
  header_render: false,
  opts: null,
  headers_out: null,
  decode_out: null,
  stream: false,
  formdata: false,
  decode_body: true,
};

const matches = (pattern: string, subject: string) =>
  limitingTime(() => compilePattern(pattern).test(subject));

function judge({ match, match_type, status, status_type }: Named, answer: Dict): StateResult {
  const [body, code] = [pythonStr(answer.get("text") ?? ""), pythonStr(answer.get("status") ?? "")];
  const findings: [string, boolean][] = [];
  if (match !== undefined && match_type === "pcre")
    findings.push([`Match pattern "${match}"`, matches(match, body)]);
  else if (match !== undefined) findings.push([`Match text "${match}"`, body.includes(match)]);
  if (status && status_type === "pcre")
    findings.push([`Status pattern "${status}"`, status.some((pattern) => matches(pattern, code))]);
  else if (status)
    findings.push([`Status ${status.includes(code) ? code : status.join(" or ")}`, status.includes(code)]);
  // An error page may hold the text too, so it passes only where its status is asked for.
  const result = findings.every(([, isFound]) => isFound) && (status !== undefined || !answer.has("error"));
  const notes = findings.map(([subject, isFound]) => `${subject} was ${isFound ? "" : "not "}found.`);
  const cause = !result && answer.has("error") ? [`The request failed: ${answer.get("error")}`] : [];
  return { result, comment: [...notes, ...cause].join(" ") };
}

async function check(
  named: Named,
  willDo: (answer: Dict) => boolean,
  context: StateContext,
): Promise<StateResult> {
  if (named.match === undefined && !named.status)
    return { result: false, comment: "Either match text (match) or a status code (status) is required." };
  const ask = (url: string) =>
    queryUrl(
      { ...named, url, status: true, text: true, text_out: context.test ? undefined : named.text_out },
      context,
    );
  if (!context.test) return judge(named, await repeatUntil(() => ask(named.name), willDo, named, context));
  if (!named.test_url) return { result: null, comment: "The request would be made. (TEST MODE)" };
  const { comment } = judge(named, await ask(named.test_url));
  return { result: null, comment: `${comment} (TEST MODE, TEST URL WAS: ${named.test_url})` };
}

const query = defineState({
  doc: "Makes an HTTP request, and fails unless its text or status is as given. With wait_for, it repeats one that fails.",
  params: { ...params, wait_for: withDefault(number, 0) },
  lacks,
  apply: (named, context) =>
    check(named, (answer) => !answer.has("error") || judge(named, answer).result === true, context),
});

const wait_for_successful_query = defineState({
  doc: "Repeats an HTTP request until its text or status is as given, for at most wait_for seconds.",
  params,
  lacks,
  apply: (named, context) => check(named, (answer) => judge(named, answer).result === true, context),
});

export const states: StateModule = { query, wait_for_successful_query };
