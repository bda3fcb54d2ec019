import type * as z from 'zod';
import { fieldsOf, type FieldInfo } from './fields.ts';

/** A schema's keys, as the reference page, forms and agents show them. */
export const describeKeys = (schema: z.ZodObject): (FieldInfo & { key: string })[] =>
  fieldsOf(schema).map(({ key, info }) => ({ key, ...info }));
