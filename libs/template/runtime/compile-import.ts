import { fail } from "../errors.ts";
import { after, type Eventual } from "../pending.ts";
import type { Expression, StatementOf, TemplateReference } from "../syntax/ast.ts";
import { type Item, Undefined } from "../values/item.ts";
import { repr } from "../values/print.ts";
import { compileApplication, type Setting, withOperand } from "./compile-expression.ts";
import { type FoundTemplate, findTemplate, moduleOf, type TemplateModule } from "./modules.ts";
import type { Executor, Scope } from "./scope.ts";

const PUBLIC_VARIABLES = /^(tpl(dir|root|dot|file)|sls(path|_path|dotpath)?|saltenv|grains)$/;

/** A template's name with `<…>` for each part that could have come from pillar. */
function outline(node: Expression): string {
  switch (node.type) {
    case "constant":
      return String(node.value);
    case "concat":
      return node.items.map(outline).join("");
    case "arithmetic":
      return outline(node.left) + outline(node.right);
    case "list":
    case "tuple":
      return node.items.map(outline).join(", ");
    case "attribute":
    case "item":
      return outline(node.subject);
    default:
      return node.type === "name" ? `<${node.name}>` : "<…>";
  }
}

function describe(node: Expression, name: Item): string {
  const sketch = outline(node);
  const isPublic = [...sketch.matchAll(/<([^>]*)>/g)].every(([, part = ""]) => PUBLIC_VARIABLES.test(part));
  return isPublic ? repr(name) : `'${sketch}'`;
}

function compileSearch(
  { template, line }: { template: Expression; line: number },
  setting: Setting,
  isOptional = false,
): (scope: Scope) => Eventual<FoundTemplate | undefined> {
  return withOperand(template, line, setting, (name, scope) =>
    after(findTemplate(scope, name), (found) =>
      found || isOptional ? found : fail(`the template ${describe(template, name)} was not found`),
    ),
  );
}

function compileModuleUse(
  node: TemplateReference & { line: number; ignoreMissing?: boolean },
  setting: Setting,
  use: (module: TemplateModule, ...where: Parameters<Executor>) => Eventual<undefined>,
): Executor {
  const search = compileSearch(node, setting, node.ignoreMissing);
  return (scope, output) =>
    after(
      search(scope),
      (found) =>
        found &&
        after(moduleOf(scope, found, node.withContext), (module) => {
          scope.at(node.line);
          return use(module, scope, output);
        }),
    );
}

export function compileInclude(node: StatementOf<"include">, setting: Setting): Executor {
  return compileModuleUse(node, setting, (module, _, output) => output.write(module.text()));
}

export function compileImport(node: StatementOf<"import">, setting: Setting): Executor {
  const [parse] = node.filters.map((filter) => compileApplication("filter", filter, setting));
  return compileModuleUse(node, setting, (module, scope) =>
    after(parse ? parse(module, scope) : module, (item) => scope.set(node.alias, item, !parse)),
  );
}

export function compileFromImport(node: StatementOf<"from">, setting: Setting): Executor {
  const origin = outline(node.template);
  return compileModuleUse(node, setting, (module, scope) => {
    for (const { name, alias } of node.names) {
      const item = module.attribute(name);
      scope.set(
        alias,
        item === undefined ? new Undefined(`the template '${origin}' does not export '${name}'`) : item,
        true,
      );
    }
    return undefined;
  });
}

export function compileExtends(node: StatementOf<"extends">, setting: Setting): Executor {
  const search = compileSearch(node, setting);
  return (scope, output) =>
    after(search(scope), (found) => {
      if (output.isMuted) fail("a template can extend only one other");
      if (found) scope.page.lineage.push(found.template);
      output.isMuted = true;
      return undefined;
    });
}
