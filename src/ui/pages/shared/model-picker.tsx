import { useState } from 'preact/hooks';
import type { Agent } from '../../feature.ts';
import { labelOf, Select, TextField, useQuery, type Draft } from '../../kit/index.ts';
import { BACKENDS } from './agents.tsx';

const OTHER = ' other';
const USUAL_EFFORTS = ['low', 'medium', 'high'];

/** The `model` and `effort` of a draft, from the list that the CLI itself gives. */
export function ModelPicker({
  draft,
  adapter,
  inherited,
}: {
  draft: Draft;
  adapter: Agent['adapter'];
  inherited: string;
}) {
  const { data, error } = useQuery('models.list', { adapter }, { once: true });
  const [typing, setTyping] = useState(false);
  const model = draft.text('model');
  const chosen = data?.find(({ id, isDefault }) => (model.value ? id === model.value : isDefault));
  const unset = { value: '', label: inherited };
  const hint = error
    ? `${BACKENDS[adapter]} gave no list. ${error.message.replace(/ Searched: .*?\.(?= |$)/, '')}`
    : data
      ? model.value && chosen?.description
      : `Asking ${BACKENDS[adapter]} for its models…`;
  const models = [
    unset,
    ...(data ?? []).map(({ id, name }) => ({ value: id, label: name })),
    { value: OTHER, label: 'Another model…' },
  ];
  return (
    <>
      {typing ? (
        <TextField label="Model" hint="Any id that the CLI accepts" mono {...model} />
      ) : (
        <Select
          label="Model"
          hint={hint}
          options={models}
          value={model.value}
          onChange={(value) => (value === OTHER ? setTyping(true) : model.onChange(value))}
        />
      )}
      <Select
        label="Effort"
        hint="More effort is slower and costs more"
        options={[unset, ...(chosen?.efforts ?? USUAL_EFFORTS).map((value) => ({ value, label: labelOf(value) }))]}
        {...draft.text('effort')}
      />
    </>
  );
}
