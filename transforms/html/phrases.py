"""What a page's furniture says, in lower case and in the languages of most of the web."""

import re

READ_MORE = re.compile(
    r"(?:^\W*(?:more|continue|mehr)|(?<![a-z])(?:(?:read|show|see|view) "
    r"(?:more|less|all|on|(?:the )?(?:full|rest|whole)[a-z ]{0,16})"
    r"|(?:continue|keep) reading|(?:click to )?expand|weiterlesen|mehr (?:lesen|anzeigen|erfahren)"
    r"|lire la suite|(?:voir|lire|en savoir) plus|(?:leer|ver|mostrar) más|seguir leyendo"
    r"|(?:leia|ler|ver) mais|leggi (?:tutto|di più)|continua a leggere|lees (?:meer|verder)"
    r"|läs mer|czytaj (?:więcej|dalej)|(?:читать|показать) (?:далее|дальше|ещё|полностью)"
    r"|devamını oku|(?:阅读|展开|查看)(?:全文|更多)|続きを読む|もっと見る|더 ?보기))\W{0,6}$"
)
ADVERT = re.compile(
    r"\W*(?:ads?|advert(?:isements?|ising)?|sponsored(?: content| links?)?|paid content"
    r"|(?:advertisement\W+)?(?:(?:story|article|content) continues?[a-z ]{0,30}"
    r"|(?:scroll to )?continue (?:reading )?(?:below|with content|the main story)"
    r"|scroll to continue(?: reading)?)|skip advert(?:isement)?"
    r"|anzeige|werbung|publicité|publicidade?|pubblicità"
    r"|continua (?:após a|depois da) publicidade|la suite après (?:la|cette) publicité"
    r"|advertentie|annonse?|mainos|rekl[aá]ma?|реклама|iklan|quảng cáo|إعلان|विज्ञापन"
    r"|广告|廣告|広告|スポンサーリンク|광고)\W*"
)
LABEL = re.compile(rf"{ADVERT.pattern}|\W*{READ_MORE.pattern}")
ADVERT_HEADINGS = frozenset(("advertisement", "advertisements", "anzeige", "sponsored links"))
"""Those that are seldom the subject of a section."""
COUNTER = re.compile(r"(?:[^\W\d]+ )?\d+ ?(?:/|of|von|sur|de|di) ?\d+|prev(?:ious)?|next")
CONSENT = re.compile(
    r"cookie|consent|privacy|personal data|datenschutz|einwillig|confidentialité|privacidad"
    r"|çerez|eväste|kakor|куки|クッキー|쿠키"
)
ACCEPT = re.compile(
    r"(?:i |alle? |tout |j.)?(?:ac+e[pt]|agree|allow|got it|ok\b|reject|akzept|zustimm|einverst"
    r"|aceit|akcept|godk|hyväks|kabul|прин|соглас|同意|接受|동의)"
)
COOKIE_NOTICE = re.compile(
    r"(?:\bwe(?: and our [\w ]{1,20})?|this (?:web)?site|our (?:web)?site) (?:also )?uses? cookies"
    r"|(?:verwende[nt]|nutz(?:en|t)|utilis(?:e|ons)|utiliza(?:mos)?|usa(?:mos)?|utilizz(?:a|iamo)"
    r"|gebruik(?:en|t)|använder|использу(?:ем|ет)) (?:des |i |файлы )?cookie"
)
ATTRIBUTION = re.compile(
    r"(?:said|wrote|writes|schrieb|geschrieben|a écrit|a dit|escribió|dijo|ha scritto|escreveu"
    r"|schreef|skrev|napisał\S*|писал\S*|сказал\S*)\s*:|^\W*(?:quote\b|zitat\b|цитата|引用)"
    r"|originally posted by|发表于"
)
AROUND_A_QUOTE = re.compile(rf"{ATTRIBUTION.pattern}|{READ_MORE.pattern}|:$")
INGREDIENTS = re.compile(
    r"\W*(?:ingr[eé]di[eë]n\w+|(?:what )?you(?:.ll| will) need|zutaten|składniki|ингредиенты"
    r"|malzemeler|材料|食材|用料|재료)\b.{0,30}"
)
QUANTITY = re.compile(
    r"\s*[\d½¼¾⅓⅔][\d½¼¾⅓⅔.,/ –-]{0,8}(?:k?g|[mcd]?l|oz|lbs?|tb?sp|el|tl|cups?|(?:tea|table)spoons?"
    r"|grams?|ounces?|pounds?|cloves?|pinch)\b"
)
ICON_NAME = re.compile(
    r"(?:(?:keyboard_(?:double_)?)?arrow|chevron)_(?:back|forward|(?:drop_)?(?:up|down)|left|right"
    r"|upward|downward|outward)(?:_(?:ios|alt|new))*|expand_(?:more|less)|more_(?:vert|horiz)"
    r"|navigate_(?:next|before)|(?:check|account|add|play|remove)_circle(?:_\w+)?|thumb_(?:up|down)"
    r"|(?:star|favorite|bookmark|mail|info|help|error|person|chat_bubble)_(?:border|outline|half)"
    r"|(?:add_)?shopping_(?:cart|bag)|open_in_new|content_copy|play_arrow|access_time|location_on"
    r"|calendar_(?:today|month)|(?:dark|light)_mode|volume_(?:up|off)|local_(?:shipping|offer|phone)"
    r"|format_quote|check_box|visibility_off|zoom_(?:in|out)|trending_(?:up|down)|picture_as_pdf"
)
"""The commonest of Google's icon font that a text would hardly hold."""
CUES = (
    "subscribe newsletter inbox unsubscribe signup login logged password register affiliate "
    "commission sponsored disclaimer disclosure copyright reserved privacy cookie cookies consent "
    "javascript browser donate donation facebook twitter instagram linkedin pinterest whatsapp "
    "telegram tiktok email click related recommended reporter journalist freelance contributor "
    "editor writer enjoyed please comment "
    "abonnieren anmelden datenschutz werbung inscrivez connectez confidentialité suscríbete "
    "privacidad regístrate assine cadastre iscriviti prenumerera подписывайтесь подпишитесь "
    "читайте реклама "
    "订阅 登录 注册 版权 转载 声明 扫码 关注 点击 推荐 编辑 举报 "
    "訂閱 登入 版權 登録 関連 구독 무단 배포"
)
"""Words with which a site speaks of itself. The network learns what they are worth."""
