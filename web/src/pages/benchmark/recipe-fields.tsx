import type { VNode } from "preact";
import { useState } from "preact/hooks";
import { changesOf, formatRecipe, HALF_PRECISION, readRecipeFile } from "../../measure/schedule/recipe";
import type { Settings } from "../../measure/schedule/settings";
import { RecipeName } from "../../ui/badges";
import { FileInput } from "../../ui/file-input";

const MAX_FILE_BYTES = 100_000;

interface Props {
  settings: Settings;
  change(changes: Partial<Settings>): void;
}

export function RecipeFields({ settings, change }: Props): VNode {
  const [problem, setProblem] = useState("");
  const isHalf = settings.recipes.map(formatRecipe).join() === formatRecipe(HALF_PRECISION);
  const take = async (file: File | undefined): Promise<void> => {
    if (!file) return;
    try {
      change({ recipes: [readRecipeFile(await file.slice(0, MAX_FILE_BYTES).text())] });
      setProblem("");
    } catch {
      setProblem(`${file.name} is not a recipe that this release reads. Choose a file that tuning gave you.`);
    }
  };
  return (
    <>
      <label>
        A recipe from tuning
        <FileInput accept=".json" onPicked={([picked]) => take(picked?.file)} />
        <span class="failure" role="alert">
          {problem}
        </span>
      </label>
      <label class="inline">
        <input type="checkbox" checked={isHalf} onChange={() => change({ recipes: isHalf ? [] : [HALF_PRECISION] })} />
        Force half precision on WebGL, as on some phones
      </label>
    </>
  );
}

/** In place of the choice of backends. */
export function ChosenRecipes({ settings, change, disabled }: Props & { disabled: boolean }): VNode {
  return (
    <fieldset disabled={disabled}>
      <legend>Recipe</legend>
      <div class="actions">
        {settings.recipes.map((recipe) => (
          <p key={formatRecipe(recipe)}>
            <RecipeName recipe={recipe} /> <span class="code">{changesOf(recipe).join(", ")}</span>
          </p>
        ))}
        <button type="button" onClick={() => change({ recipes: [] })}>
          Use the defaults
        </button>
      </div>
    </fieldset>
  );
}
