"""Records what transformers renders from chat templates, with its clock set to the date that Intraweight's templates see."""

import datetime
import json
from pathlib import Path

from transformers import AutoTokenizer
from transformers.utils import chat_template_utils

FIXTURES = Path(__file__).parent.parent / "fixtures"
MESSAGES = [
    {"role": "system", "content": "\ufeff Be brief.\x1c\x85"},
    {"role": "user", "content": "🙂 it's o'neil-SMITH (é)\n"},
    {"role": "assistant", "content": "<think>\n a \n</think>\n\n  b\n"},
]
TOKENS = dict(sep_token="<sep>", mask_token="<mask>", image_token="<image>", extra_special_tokens=dict(tool_token="<tool>"))
each = lambda body: "{% for m in messages %}" + body + "|{% endfor %}"
TEMPLATES = [
    "{{ tools is none }} {{ tools is defined }} {{ documents is none }} {{ tools }} {% if tools %}tools{% endif %}",
    "{{ bos_token }}{{ eos_token }}{{ sep_token }}{{ mask_token }}{{ image_token }}{{ tool_token }}{{ pad_token is defined }}",
    "{{ strftime_now('%d %b %Y, %A %a %B %h %m %-m %-d %e %j %U %W %V %w %u %y %g %G %C %%') }}",
    "{{ strftime_now('%H %-H %k %I %l %p %P %M %S %f %z%Z %c %x %D %F %X %T %R %r%n%t') }}",
    each("{{ m.content | trim }}"),
    each("{{ m.content.strip() }}/{{ m.content.lstrip() }}/{{ m.content.rstrip() }}"),
    each("{{ m.content.split('</think>')[-1].lstrip('\\n') }}/{{ m.content.rstrip('\\n') }}/{{ m.content | trim('<b\\n🙂') }}"),
    each("{{ m.content.split() }}{{ m.content.split(None, 1) }}{{ m.content.split(' ', maxsplit=2) }}"),
    each("{{ m.content | length }} {{ m.content[0] }} {{ m.content[-2] }} {{ m.content[1:4] }} {{ m.content[99] }}"),
    each("{{ m.content | title }} {{ m.content.title() }} {{ m.content[2:] | capitalize }} {{ m.role.capitalize() }}"),
    each("{{ m }} {{ m | tojson }} {{ m | tojson(indent=2, ensure_ascii=true) }} {{ m | string }}"),
    "{{ true }} {{ none }} {{ [1, 'a', none, (1, 2.0)] }} {{ 'a' ~ none ~ false ~ missing }} {{ [true, none] | join(',') }}",
    "{{ 1 == '1' }} {{ '' == 0 }} {{ missing == none }} {{ [1, [2]] == [1, [2]] }} {{ messages[0] != messages[0:1][0] }} {{ 1 == 1.0 }}",
    "{{ [1] in [[1]] }} {{ none in [none] }} {{ missing in ['a'] }} {{ 'a' not in ('a', 'b') }} {{ 'role' in messages[0] }} {{ -1 % 3 }}",
    "{{ messages[0] is iterable }} {{ missing is iterable }} {{ none is not iterable }} {{ true is number }} {{ (1, 2) is iterable }}",
    "{{ missing | length }} {{ missing | trim }} {{ [] | first }} {% for x in missing %}x{% else %}none{% endfor %}{% for c in 'a🙂' %}{{ c }},{% endfor %}",
    each("{{ seen }}{% set seen = m.role %}"),
    each("a{% if loop.first %}b{% continue %}{% endif %}c{% if loop.index == 2 %}d{% break %}{% endif %}e"),
    "{% for m in messages if m.role != 'user' %}{% for i in range(3) %}{{ i }}{% break %}{% endfor %}{{ loop.index }}{% endfor %}",
    "{% for m in messages %}\n  {% generation %}\n{{ m.role }}\n  {% endgeneration %}\n {%- generation -%} a {%- endgeneration %}\n{% endfor %}\n",
    "  {% if true %}\r\na\r\n  {# note #}\r\n{{ 'b-}\n  {% c' }}\n  {{ 'd' }}  {% endif %}  \n\n",
    "{% macro f(a, b='x') %}{{ a }}{{ b }}{% endmacro %}{% set n = namespace(v=0) %}" + each("{% set n.v = n.v + 1 %}{{ f(n.v) }}"),
    "{{ dict(a=1, b=none) }} {{ dict(messages[0], role='user').role }} {{ messages | selectattr('role', 'equalto', 'user') | list | length }}",
]


class Pinned(datetime.datetime):
    @classmethod
    def now(cls):
        return cls(2024, 7, 26)


chat_template_utils.datetime = Pinned
tokenizer = AutoTokenizer.from_pretrained(FIXTURES / "tiny" / "llama", **TOKENS)
rendered = [[template, tokenizer.apply_chat_template(MESSAGES, chat_template=template, tokenize=False)] for template in TEMPLATES]
(FIXTURES / "templates.json").write_text(json.dumps(dict(messages=MESSAGES, tokens=TOKENS, rendered=rendered)) + "\n")
