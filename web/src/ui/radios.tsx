import type { VNode } from "preact";
import { useId } from "preact/hooks";

export function Radios<Value>(props: {
  legend: string;
  choices: [Value, string][];
  chosen: Value;
  onChoose(value: Value): void;
  disabled?: boolean;
  /** The legend is then only for screen readers. */
  isCompact?: boolean;
}): VNode {
  const group = useId();
  return (
    <fieldset disabled={props.disabled} aria-label={props.legend}>
      {!props.isCompact && <legend>{props.legend}</legend>}
      <div class="chips">
        {props.choices.map(([value, title]) => (
          <label key={title} class="chip">
            <input type="radio" name={group} checked={value === props.chosen} onChange={() => props.onChoose(value)} />
            {title}
          </label>
        ))}
      </div>
    </fieldset>
  );
}
