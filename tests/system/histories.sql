-- Tables of several kinds, and random transactions on them. Keys and values are few, so they collide.
create table plain (id int primary key, n int, body text);
create table moving (like plain including all);
create table whole (like plain including all);
create table seats (like plain including all, unique (n));
create table bag (like plain);
create table big_bag (like plain);
alter table whole replica identity full;
alter table bag replica identity full;
alter table big_bag replica identity full;
alter table plain alter body set storage external;
alter table moving alter body set storage external;
alter table whole alter body set storage external;
alter table big_bag alter body set storage external;

create function pick(count int) returns int language sql as 'select floor(random() * count)::int';

create function change(name text) returns void language plpgsql as $$
declare
    keys int := case when name ~ 'bag' then 2 else 6 end;
    one_row text := format('ctid = (select min(ctid) from %I where id = %s)', name, pick(keys));
    n int := nullif(pick(keys + 2), 0);
    body text := case when name = 'bag' then null
        else (array[null, '', repeat(chr(97 + pick(2)), 3000), repeat('z', 3000)])[1 + pick(4)] end;
    dice int := pick(100);
begin
    execute case
        when dice < 35 then format('insert into %I values (%s, %L, %L)', name, pick(keys), n, body)
        when dice < 55 then format('update %I set n = %L where %s', name, n, one_row)
        when dice < 65 then format('update %I set body = %L where %s', name, body, one_row)
        when dice < 78 then format('delete from %I where %s', name, one_row)
        when dice < 85 then format('with gone as (delete from %I where %s returning id)
            insert into %1$I select id, %3$L, %4$L from gone', name, one_row, n, body)
        when dice < 86 then format('truncate %I', name)
        when name = 'seats' then format('create temp table old on commit drop as
                select id, n, lead(n, 1, -1) over (order by id) as next from seats where n >= 0;
            update seats set n = null where id in (select id from old);
            update seats set n = nullif(next, -1) from old where old.id = seats.id;
            drop table old')
        when name = 'plain' then 'update plain set n = n + 1'
        else format('update %I set id = %s where %s', name, pick(keys), one_row)
    end;
exception when unique_violation then
end $$;

create procedure make_history(seed float8, transactions int) language plpgsql as $$
begin
    perform setseed(seed);
    for transaction in 1..transactions loop
        for statement in 0..pick(8) loop
            perform change((array['plain', 'moving', 'whole', 'seats', 'bag', 'big_bag'])[1 + pick(6)]);
        end loop;
        commit;
    end loop;
end $$;
