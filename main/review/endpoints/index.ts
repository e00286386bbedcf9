import { reviewApi } from './review';
import { reviewListApi } from './review-list';

export const endpoints = { ...reviewApi, ...reviewListApi };
