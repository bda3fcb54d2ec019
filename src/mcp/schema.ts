import type { JsonSchema } from '../sdk/index.ts';

const TYPES = new Set<unknown>(['object', 'array', 'string', 'number', 'integer', 'boolean', 'null']);
const COMBINERS = ['anyOf', 'oneOf', 'allOf'];

/** Codex cannot read a message that is nested much deeper. */
const MAX_DEPTH = 64;

const deeperThan = (value: unknown, depth: number): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (depth === 0 || Object.values(value).some((part) => deeperThan(part, depth - 1)));
const isMap = (value: unknown): value is JsonSchema =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const listOf = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);
const eachOf = (map: unknown) =>
  Object.fromEntries(Object.entries(isMap(map) ? map : {}).map(([name, schema]) => [name, mended(schema)]));

/** A keyword's value in the present dialect, or nothing if it has to go. */
function mendedKeyword(keyword: string, value: unknown): unknown {
  if (COMBINERS.includes(keyword) || keyword === 'prefixItems')
    return listOf(value).length > 0 ? listOf(value).map(mended) : undefined;
  if (/^(properties|patternProperties|\$defs|definitions)$/.test(keyword)) return eachOf(value);
  if (/^((exclusiveM|m)(in|ax)\w+|multipleOf)$/.test(keyword)) return typeof value === 'number' ? value : undefined;
  if (/^(description|title|format|pattern|\$ref)$/.test(keyword)) return typeof value === 'string' ? value : undefined;
  switch (keyword) {
    case '$schema':
      return undefined;
    case 'type':
      return [value].flat().every((type) => TYPES.has(type)) && [value].flat().length > 0 ? value : undefined;
    case 'required':
      return Array.isArray(value) ? [...new Set(listOf(value).filter((name) => typeof name === 'string'))] : undefined;
    case 'enum':
    case 'examples':
      return listOf(value).length > 0 ? value : undefined;
    case 'items':
      return mended(Array.isArray(value) ? { anyOf: value } : value);
    case 'additionalProperties':
      return typeof value === 'boolean' ? value : mended(value);
    default:
      return value;
  }
}

const mended = (schema: unknown): JsonSchema =>
  Object.fromEntries(
    Object.entries(isMap(schema) ? schema : {})
      .map(([keyword, value]) => [keyword, mendedKeyword(keyword, value)] as const)
      .filter(([, value]) => value !== undefined),
  );

/**
 * A tool's input schema as both CLIs take it. Over one in an old dialect, or with a slip in it, Claude Code drops the
 * tool and Codex refuses the whole session. Loosening it is safe, since the server checks its own input.
 */
export function portableSchema(given: unknown): JsonSchema {
  const { anyOf, oneOf, allOf, ...schema } = mended(deeperThan(given, MAX_DEPTH) ? {} : given);
  // Providers take no alternatives at the top, so the properties of them all are offered.
  const parts = [...[anyOf, oneOf, allOf].flatMap(listOf).filter(isMap), schema];
  const properties = Object.fromEntries(parts.flatMap((part) => Object.entries(part.properties ?? {})));
  return { ...schema, type: 'object', properties };
}
