import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { Problem } from "./layout.tsx";

interface Props {
  readonly title: string;
  /** What the confirming button says. */
  readonly verb: string;
  readonly isDangerous?: boolean;
  readonly canConfirm?: boolean;
  readonly order: { readonly isPending: boolean; readonly error: Error | null };
  readonly children?: ComponentChildren;
  onConfirm(): void;
  onClose(): void;
}

/** A modal question. The focus starts on what does no harm, and goes back to where it came from. */
export function Confirm({
  title,
  verb,
  isDangerous,
  canConfirm = true,
  order,
  children,
  onConfirm,
  onClose,
}: Props) {
  const dialog = useRef<HTMLDialogElement>(null);
  const id = useId();
  useLayoutEffect(() => {
    const element = dialog.current;
    element?.showModal();
    return () => element?.close();
  }, []);
  return (
    <dialog
      ref={dialog}
      aria-labelledby={id}
      onClose={onClose}
      onCancel={(event) => order.isPending && event.preventDefault()}
    >
      <h2 id={id}>{title}</h2>
      {children}
      <Problem error={order.error} />
      <div class="actions">
        {/* An order that is on its way can't be taken back. */}
        <button type="button" aria-disabled={order.isPending} onClick={() => order.isPending || onClose()}>
          Back
        </button>
        <button
          type="button"
          class={isDangerous ? "danger" : "primary"}
          disabled={!canConfirm}
          aria-disabled={order.isPending}
          // The second half of a double click confirms nothing.
          onClick={({ detail }) => order.isPending || detail > 1 || onConfirm()}
        >
          {verb}
        </button>
      </div>
    </dialog>
  );
}
