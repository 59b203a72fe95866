import { fail } from "../errors.ts";
import type { Eventual } from "../pending.ts";
import { type Item, TemplateObject, Undefined } from "../values/item.ts";
import { capture } from "./modules.ts";
import { Scope } from "./scope.ts";

/** The definition of a block at one level of inheritance. Calling it renders it. */
export class BlockReference extends TemplateObject {
  readonly typeName = "BlockReference";
  readonly #name: string;
  readonly #outer: Scope;
  readonly #level: number;

  /** Refers to the first definition at or above the level `from`. */
  constructor(name: string, outer: Scope, from = 0) {
    super();
    this.#name = name;
    this.#outer = outer;
    this.#level = outer.page.lineage.findIndex(({ blocks }, at) => at >= from && blocks.has(name));
  }

  get exists(): boolean {
    return this.#level >= 0;
  }

  override attribute(name: string): Item | undefined {
    return name === "super" ? this.#parent() : undefined;
  }

  override call(): Eventual<string> {
    const { page } = this.#outer;
    const template = page.lineage[this.#level];
    const block = template?.blocks.get(this.#name);
    if (
      !template ||
      !block ||
      (block.required && !page.lineage.slice(0, this.#level).some(({ blocks }) => blocks.has(this.#name)))
    ) {
      return fail(`the required block '${this.#name}' is not defined`);
    }
    const scope = new Scope(page, template.path, this.#outer);
    scope.set("super", this.#parent());
    return page.run.descend(() => capture(block.body, scope));
  }

  #parent(): Item {
    const parent = new BlockReference(this.#name, this.#outer, this.#level + 1);
    return parent.exists ? parent : new Undefined(`block '${this.#name}' has no parent block`);
  }
}

/** The `self` variable, through which a template renders its blocks again. */
export class OwnBlocks extends TemplateObject {
  readonly typeName = "TemplateReference";
  readonly #top: Scope;

  constructor(scope: Scope) {
    super();
    this.#top = scope.page.topScope(scope.file);
  }

  override attribute(name: string): Item | undefined {
    const block = new BlockReference(name, this.#top);
    return block.exists ? block : undefined;
  }
}
