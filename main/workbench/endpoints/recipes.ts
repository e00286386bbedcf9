import { z } from 'zod';
import { expandRecipes } from '../../script/recipes/expand';
import { recipeGallery } from '../recipe-gallery';
import { endpoint, nothing } from '../../harness/host/endpoint';

export const recipesApi = {
  recipes: endpoint(nothing, recipeGallery),

  expandRecipes: endpoint(z.object({ script: z.string() }), ({ script }) => expandRecipes(script)),
};
