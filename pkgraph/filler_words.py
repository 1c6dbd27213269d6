"""List the words that describe no product: function words, and the verbs and praise of sales copy."""

_ENGLISH = """
about above across after again against all almost along already also although always am among another any anyone
anything anywhere around as at away be because been before behind being below beside between beyond both but can cannot
cant could did do does doesnt doing done dont down during each either else enough etc even ever every everyone
everything few further had has have having he her here him his how however if including instead into isnt its itself
just least less let lets like many may me might more most much must my near need needs never next no nor not nothing now
off often on once one only onto other others our ours out over own per please plus quite rather really same shall she
should since so some something still such than that thats their theirs them then there theres these they theyre this
those though through throughout thus together too toward towards under unless until up upon us very via was we well were
weve what whatever when whenever where wherever whether which while who whom whose why will within without wont would
yet you youll your youre yours yourself youve
add adds allow allows available boasts bring brings buy come comes create creates delivers designed enjoy ensure ensures
feature featured features featuring feel feels find get gets give gives go goes going got help helps include included
includes keep keeping keeps know look looking looks love made make makes making means offer offers provide provides
providing put see stay stays take takes use used uses using want
amazing awesome best better excellent favorite favourite good great ideal nice perfect perfectly simply sure truly
ultimate wonderful item items product products thing things way nbsp
"""
_GERMAN = """
aber alle als auch auf aus bei beim bietet bis damit dank das dass dein deine dem den der des dich diese diesem dieser
dieses dir durch ein eine einem einen einer eines es für ganz gibt haben ihr ihre ihren im immer ins ist jede jeden kann
können mehr nach nicht noch nur ob oder ohne sehr sein sich sie sind sorgt sowie über um und uns unser unsere vom von
vor wenn werden wie wir wird zu zum zur
"""
_FRENCH = """
au aussi aux avec ce ces cet cette chaque comme dans de donc du elle en est et être grâce il ils la le les leur mais
même ne nos notre nous ou où par pas permet peut pour que qui sa sans se ses sont sous sur tous tout toute toutes très
un une vos votre vous
"""
_SPANISH = """
al cada como con cualquier del desde el entre esta está este esto gracias las lo los más muy nuestra nuestro para pero
por puede se sin sobre su sus también tiene todo tu tus una
"""
_OTHER = (
    "che dei della di gli nel sono als bij dat deze een het niet ook te voor zijn com da dos em mais não seu sua uma"
)

FILLER_WORDS = frozenset(" ".join([_ENGLISH, _GERMAN, _FRENCH, _SPANISH, _OTHER]).split())
