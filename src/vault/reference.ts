import type * as z from 'zod';
import { fields, type FieldInfo } from './fields.ts';

/** A schema's keys, as the reference page, forms and agents show them. */
export const describeKeys = (schema: z.ZodObject): (FieldInfo & { key: string })[] =>
  Object.entries<z.ZodType>(schema.shape).flatMap(([key, field]) => {
    const info = fields.get(field)?.info;
    return info ? [{ key, ...info }] : [];
  });
