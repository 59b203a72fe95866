import { existsSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { dict } from "../../../libs/python/index.ts";
import { until } from "../../support/commands.ts";
import { scratchTree } from "../pillar/scratch-tree.ts";
import { arbitraryText, arbitraryValue } from "../python/arbitrary-value.ts";
import { lines, outcomes, siteMinion } from "./support.ts";

const SHOP = lines(
  "import logging",
  "from os.path import join",
  "import helper",
  "from .stock import count",
  "__func_alias__ = {'list_': 'list'}",
  "def greet(name, times=1):",
  "    '''Greets.'''",
  "    print('a stray print')",
  "    logging.getLogger(__name__).warning('greeting %s', name)",
  "    said = __salt__['cmd.run'](['echo', name]) * times",
  "    return [said, __pillar__['owner'], __grains__['id'], __opts__['test'], helper.twice(count())]",
  "def list_(): return (__utils__['helper.twice'](1), 'cmd.run' in __salt__, 'no.such' in __salt__)",
  "def unhappy():",
  "    __context__['retcode'] = 3",
  "    return 'no'",
);

test("a module has Salt's dunders, its neighbours and the site's utils", async () => {
  const files = {
    "_modules/shop.py": SHOP,
    "_modules/stock.py": "def count(): return 4",
    "_utils/helper.py": "def twice(n): return 2 * n",
  };
  const minion = await siteMinion(files, { pillar: { owner: "bo" } });
  expect(await minion.value("shop.greet", ["a"], { times: 2 })).toEqual([
    "aa",
    "bo",
    "test-minion",
    false,
    8,
  ]);
  expect(minion.logged).toEqual(["warn: greeting a"]);
  expect(await minion.value("shop.list")).toEqual([2, true, false]);
  expect(await minion.run("shop.unhappy")).toMatchObject({ value: "no", retcode: 3 });
  expect(await minion.value("shop.greet")).toMatch(
    /^Passed invalid.*'name'\n\nshop.greet\(name, times=1\)\n\nGreets.$/,
  );
  expect(await minion.run("shop.join")).toMatchObject({ unknownFunction: true });
});

test("__virtual__ names or withholds a module, and an override can call what it overrides", async () => {
  const minion = await siteMinion({
    "_modules/my_test.py": lines(
      "import salt.modules.test",
      "__virtualname__ = 'test'",
      "def __virtual__(): return __salt__['test.ping']() and __virtualname__",
      "def echo(text): return 'site ' + salt.modules.test.echo(text)",
    ),
    "_modules/other_cmd.py": "def __virtual__(): return False and 'cmd'\ndef run(c): return 'wrong'",
    "_modules/windows.py": "def __virtual__(): return False, 'not Windows'\ndef f(): pass",
    "_modules/made_up.py": "def __virtual__(): return 'dyn' + 'amic'\ndef f(): return 1",
    "s.sls": "{{ salt.test.echo('a') }} {{ salt.cmd.run('echo b') }} {{ salt.dynamic.f() }}: test.nop",
    "w.sls": "{{ salt.windows.f() }}",
  });
  expect(Object.keys(await minion.value("state.show_sls", ["s"]))).toEqual(["site a b 1"]);
  expect(await minion.value("dynamic.f")).toBe(1);
  expect(String(await minion.value("state.show_sls", ["w"]))).toContain("returned False: not Windows");
});

test("the keys for folders are searched before the roots, and extension_modules after", async () => {
  const dir = scratchTree({
    "a/modules/one.py": "def f(): return 'module_dirs'",
    "ext/modules/two.py": "def f(): return 'old copy'",
    "ext/modules/three/__init__.py": "from .inner import f",
    "ext/modules/three/inner.py": "def f(): return 'package'",
    "g/rack.py": "def rack(): return {'rack': 'r7'}",
  });
  const files = {
    "_modules/one.py": "def f(): return 'roots'",
    "_modules/two.py":
      "def f(): return [__salt__[m + '.f']() for m in ('one', 'three')] + [__grains__['rack']]",
  };
  const opts = {
    module_dirs: [join(dir, "a")],
    extension_modules: join(dir, "ext"),
    grains_dirs: [join(dir, "g")],
  };
  expect(await (await siteMinion(files, { opts })).value("two.f")).toEqual(["module_dirs", "package", "r7"]);
});

test("errors give the file and line, and a broken override never falls back on the built-in function", async () => {
  const minion = await siteMinion({
    "_modules/a.py": lines(
      "from salt.exceptions import CommandExecutionError",
      "def bug(): return {}['k']",
      "def refuse(): raise CommandExecutionError('no stock')",
      "def opaque(): return object()",
    ),
    "_modules/hashutil.py": "\ndef md5_digest(:",
    "_modules/cloudy.py": "import salt.utils.cloud",
    "s.sls": "{{ salt.hashutil.md5_digest('x') }}: test.nop",
  });
  expect(await minion.value("a.bug")).toBe("ERROR: salt://_modules/a.py, line 2: KeyError: 'k'");
  expect(await minion.value("a.refuse")).toBe("ERROR: salt://_modules/a.py, line 3: no stock");
  expect(await minion.value("a.opaque")).toMatch(/a\.py: TypeError: The type object is not data/);
  expect(await minion.value("cloudy.f")).toMatch(
    /cloudy\.py, line 1: .*salt\.utils\.cloud.*only a part of Salt's/,
  );
  expect(String(await minion.value("state.show_sls", ["s"]))).toMatch(/hashutil\.py, line 2: SyntaxError/);
});

test("one interpreter lasts a run, and a crash or an exit fails only its own call", async () => {
  const minion = await siteMinion({
    "_modules/bomb.py": "import os\nos._exit(9)",
    "_states/s.py": lines(
      "import os, sys",
      "seen = []",
      "def count(name):",
      "    seen.append(name)",
      "    return dict(result=True, changes={}, comment=str(len(seen)))",
      "def leave(name): sys.exit(2)",
      "def crash(name): os._exit(7)",
    ),
    "a.sls": "{{ salt.test.echo('a') }}: s.count\nb: s.leave\nc: s.count\nd: s.crash\ne: s.count",
  });
  expect(outcomes(await minion.value("state.sls", ["a"]))).toEqual([
    "a: true 1",
    "b: false salt://_states/s.py, line 6: SystemExit: 2",
    "c: true 2",
    "d: false salt://_states/s.py: Python died (exit code 7)",
    "e: true 1",
  ]);
});

test("a call that hangs ends with its job", async () => {
  const ending = new AbortController();
  const hang = "def f(mark):\n    open(mark, 'w').close()\n    while True: pass";
  const minion = await siteMinion({ "_modules/hang.py": hang }, { signal: ending.signal });
  const running = minion.run("hang.f", [join(minion.dir, "mark")]);
  await until(() => existsSync(join(minion.dir, "mark")));
  ending.abort();
  expect(await running).toMatchObject({ success: false });
});

test("python_timeout stops a call, and the next one works", async () => {
  const minion = await siteMinion({
    "_modules/m.py": "import time\ndef hang(): time.sleep(999)\ndef f(): return 1",
  });
  const { context } = minion;
  onTestFinished(() => context.site.close());
  await context.call("m.f");
  context.opts.set("python_timeout", 0.05);
  await expect(context.call("m.hang")).rejects.toThrow(/m\.py.*stopped after 0.05 s/);
  context.opts.delete("python_timeout");
  expect(await context.call("m.f")).toBe(1);
});

test("a tree with no Python starts none, and one with Python says when there is none to start", async () => {
  const opts = { python_executable: "/nonexistent/python" };
  const plain = await siteMinion({ "s.sls": "{{ salt.test.echo('a') }}: test.nop" }, { opts });
  expect(outcomes(await plain.value("state.sls", ["s"]))).toEqual(["a: true Success!"]);
  const needy = await siteMinion({ "_modules/m.py": "def f(): pass" }, { opts });
  expect(await needy.value("m.f")).toMatch(
    /m\.py: \/nonexistent\/python could not be started. Install Python 3/,
  );
});

test("every value comes back from Python as it went", async () => {
  const { context } = await siteMinion({ "_modules/m.py": "def same(value): return value" });
  onTestFinished(() => context.site.close());
  const hard = [
    2n ** 70n,
    "\ufeffa",
    "\ud800",
    new Map([
      ["2", 1],
      ["1", 2],
      ["__proto__", 3],
    ]),
    "x".repeat(70_000),
  ];
  const values = fc.sample(arbitraryValue(fc.oneof(arbitraryText, fc.integer())), { seed: 14, numRuns: 200 });
  const back = await context.call("m.same", [], dict({ value: [...hard, ...values] }));
  expect(back).toEqual([...hard, ...values]);
  expect([...back[3].keys()]).toEqual(["2", "1", "__proto__"]);
});

test("the common imports work on a host with no packages", async () => {
  const server = createServer((request, response) => {
    response.statusCode = request.url === "/gone" ? 404 : 200;
    request.on("data", (body) =>
      response.write(`[${body}, "${request.url}", "${request.headers.authorization}"]`),
    );
    request.on("end", () => response.end());
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close());
  const minion = await siteMinion({
    "_modules/m.py": lines(
      "import requests, yaml, salt.loader, salt.template, salt.utils",
      "import salt.serializers.yaml",
      "from requests.auth import HTTPBasicAuth",
      "from salt._compat import ipaddress",
      "from salt.utils import args, context, decorators, files, itertools, json, odict, platform",
      "def f(url):",
      "    merged = salt.utils.dictupdate.update({'a': {'b': [1]}}, {'a': {'b': [2]}}, merge_lists=True)",
      "    match = salt.loader.matchers(dict(__opts__, id='db1'))['compound_match.match']",
      "    return [",
      "        requests.put(url, json=1, params={'q': 'a b'}, auth=HTTPBasicAuth('u', 'p')).json(),",
      "        requests.get(url + '/gone').ok,",
      "        yaml.safe_dump(yaml.safe_load('a: [1]')),",
      "        salt.serializers.yaml.serialize({'a': 1}, default_flow_style=False),",
      "        salt.utils.data.traverse_dict_and_list(merged, 'a:b:1'),",
      "        salt.utils.path.which('sh').endswith('/sh'),",
      "        ipaddress.ip_address('192.0.2.1') + 1,",
      "        [match('db*'), match('web*')],",
      "        salt.template.compile_template_str('a: {{ 1 + 1 }}', None, 'jinja|yaml'),",
      "    ]",
    ),
  });
  expect(await minion.value("m.f", [`http://127.0.0.1:${server.address().port}`])).toEqual([
    [1, "/?q=a+b", "Basic dTpw"],
    false,
    "a:\n- 1\n",
    "a: 1",
    2,
    true,
    "192.0.2.2",
    [true, false],
    { a: 2 },
  ]);
});
