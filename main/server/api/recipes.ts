import { z } from 'zod';
import { expandRecipes } from '../../patch/script/recipes/expand';
import { recipeGallery } from '../../suites/iwibench/recipe-gallery';
import { endpoint, nothing } from './endpoint';

export const recipesApi = {
  recipes: endpoint(nothing, recipeGallery),

  expandRecipes: endpoint(z.object({ script: z.string() }), ({ script }) => expandRecipes(script)),
};
