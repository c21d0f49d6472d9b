-- A queue in format 1, with one row of the batch 0123456789abcdef waiting. DBOS has made its own tables.
create schema research_agent;

create table research_agent.format (version integer not null);
insert into research_agent.format values (1);

create table research_agent.batches (
    id text primary key,
    name text not null,
    terms jsonb not null,
    cap double precision,
    spent double precision not null, -- what requests in flight have reserved included
    gap double precision not null, -- seconds between model requests
    next_start timestamptz not null default now(),
    stopped jsonb
);

create table research_agent.workers (id text primary key, beat timestamptz not null, at_once integer not null);

-- How many of a batch's requests a worker has in flight.
create table research_agent.holds (batch text, worker text, count integer not null, primary key (batch, worker));

-- How often a row was begun by a worker that never ended it.
create table research_agent.starts (workflow text primary key, count integer not null);

insert into research_agent.batches (id, name, terms, cap, spent, gap) values (
    '0123456789abcdef', 'out.jsonl', '{"depth": "normal", "max_rounds": 2, "require_sources": true, "fields": []}', null, 0, 0
);
select dbos.enqueue_workflow(
    workflow_name => 'research_row', queue_name => 'research-rows', workflow_id => '0123456789abcdef:7244d63ba29c71452ac1:',
    positional_args => array['{"batch": "0123456789abcdef", "row": 1, "question": "How long is the Ostrel bridge? Asker 1"}'::json]
);
